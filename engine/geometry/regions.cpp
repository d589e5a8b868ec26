#include "engine/geometry/regions.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "engine/geometry/polygon.hpp"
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

constexpr const char* kNoFractions = "is not in fractions of the picture, from 0 to 1";
constexpr const char* kEmpty = "hides nothing";

bool is_fraction(double number) { return number >= 0 && number <= 1; }

bool lies_on_a_line(const Polygon& corners) {
  constexpr double kNoArea = 1e-12;
  const Corner& first = corners.front();
  const Corner& farthest = *std::ranges::max_element(
      corners, {}, [&](const Corner& corner) { return std::hypot(corner.x - first.x, corner.y - first.y); });
  return std::ranges::all_of(corners, [&](const Corner& corner) {
    return std::abs((farthest.x - first.x) * (corner.y - first.y) -
                    (farthest.y - first.y) * (corner.x - first.x)) < kNoArea;
  });
}

}  // namespace

const char* fault_of(const Region& region) {
  const auto [x, y, width, height] = region;
  if (!std::ranges::all_of(std::array{x, y, width, height}, is_fraction)) return kNoFractions;
  return x == 1 || y == 1 || width == 0 || height == 0 ? kEmpty : nullptr;
}

const char* fault_of(const Polygon& polygon) {
  constexpr size_t kMostCorners = 1000;
  if (polygon.size() < 3) return "has fewer than three corners";
  if (polygon.size() > kMostCorners) return "has more than 1,000 corners";
  for (const auto& [x, y] : polygon) {
    if (!is_fraction(x) || !is_fraction(y)) return kNoFractions;
  }
  return lies_on_a_line(polygon) ? kEmpty : nullptr;
}

const char* Shapes::add(std::span<const double> numbers) {
  if (numbers.size() < 4 || numbers.size() % 2 != 0)
    return "is not the four numbers x,y,width,height, nor the x,y of three or more corners";
  if (numbers.size() == 4)
    return fault_of(regions.emplace_back(Region{numbers[0], numbers[1], numbers[2], numbers[3]}));
  Polygon& corners = polygons.emplace_back();
  for (size_t index = 0; index < numbers.size(); index += 2)
    corners.push_back({numbers[index], numbers[index + 1]});
  return fault_of(corners);
}

void check_shapes(const Shapes& shapes, const char* owner) {
  const auto check = [&](const auto& list, const char* kind) {
    for (const auto& shape : list) {
      if (const char* fault = fault_of(shape)) throw std::invalid_argument(std::string(owner) + kind + fault);
    }
  };
  check(shapes.regions, " region ");
  check(shapes.polygons, " polygon ");
}

std::vector<Rectangle> areas_of(const Shapes& shapes, const Raster& raster) {
  const Rectangle shown = Mapping::turning(raster.width, raster.height, raster.orientation).target;
  const Mapping to_frame = Mapping::turning(shown.width, shown.height, inverse(raster.orientation));
  std::vector<Rectangle> areas;
  for (const Region& region : shapes.regions) {
    const Extent columns = pixels_touched(region.x, region.width, shown.width);
    const Extent rows = pixels_touched(region.y, region.height, shown.height);
    areas.push_back(to_frame.map({columns.start, rows.start, columns.length, rows.length}).value());
  }
  const int across = raster.cell_width, down = raster.cell_height;
  for (Polygon corners : shapes.polygons) {
    for (Corner& corner : corners) {
      const auto [x, y] = to_frame.map_point({corner.x * shown.width, corner.y * shown.height});
      corner = {x / across, y / down};
    }
    for (const auto& [x, y, width, height] : squares_touched(corners))
      areas.push_back({x * across, y * down, width * across, height * down});
  }
  return areas;
}

}  // namespace cudaimage
