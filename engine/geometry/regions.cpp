#include "engine/geometry/regions.hpp"

#include <algorithm>
#include <cmath>

#include "engine/geometry/sizing.hpp"

namespace cudaimage {
namespace {

// A tenth of 1920 is 192, though a double makes it a little more.
Extent pixels_touched(double start, double length, int whole) {
  constexpr double kRoundingError = 1e-6;
  const int first = std::min(static_cast<int>(start * whole + kRoundingError), whole - 1);
  const double end = std::ceil(std::min(start + length, 1.0) * whole - kRoundingError);
  return {first, std::max(static_cast<int>(end) - first, 1)};
}

}  // namespace

const char* fault_of(const Region& region) {
  const auto [x, y, width, height] = region;
  if (!std::ranges::all_of(std::array{x, y, width, height},
                           [](double number) { return number >= 0 && number <= 1; }))
    return "is not in fractions of the picture, from 0 to 1";
  return x == 1 || y == 1 || width == 0 || height == 0 ? "hides nothing" : nullptr;
}

std::vector<Rectangle> areas_of(std::span<const Region> regions, int width, int height,
                                Orientation orientation) {
  const Rectangle shown = Mapping::turning(width, height, orientation).target;
  const Mapping to_frame = Mapping::turning(shown.width, shown.height, inverse(orientation));
  std::vector<Rectangle> areas;
  for (const Region& region : regions) {
    const Extent columns = pixels_touched(region.x, region.width, shown.width);
    const Extent rows = pixels_touched(region.y, region.height, shown.height);
    areas.push_back(to_frame.map({columns.start, rows.start, columns.length, rows.length}).value());
  }
  return areas;
}

}  // namespace cudaimage
