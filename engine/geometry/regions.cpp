#include "engine/geometry/regions.hpp"

#include <algorithm>
#include <cmath>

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

}  // namespace

// It traces unlocked, since the threads of a mixed batch each have another raster.
std::vector<Rectangle> ShapeAreas::in(const Raster& raster) const {
  std::unique_lock lock(last_->mutex);
  if (raster == last_->raster) return last_->areas;
  lock.unlock();
  check_shapes(shapes_, owner_);
  std::vector<Rectangle> areas = areas_of(shapes_, raster);
  lock.lock();
  last_->areas = areas;
  last_->raster = raster;
  return areas;
}

}  // namespace cudaimage
