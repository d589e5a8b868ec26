#pragma once

#include "engine/geometry/shapes.hpp"

namespace cudaimage {

// A picture as it is stored, cut into cells from its top left corner.
struct Raster {
  int width = 0, height = 0;
  Orientation orientation = Orientation::Upright;
  int cell_width = 1, cell_height = 1;

  bool operator==(const Raster&) const = default;
};

// The pixels that sound regions touch, and the whole cells that sound polygons touch.
std::vector<Rectangle> areas_of(const Shapes& shapes, const Raster& raster);

// The same, for a stream whose raster seldom changes.
class ShapeAreas {
 public:
  explicit ShapeAreas(Shapes shapes = {}) : shapes_(std::move(shapes)) {}

  bool empty() const { return shapes_.empty(); }

  const std::vector<Rectangle>& in(const Raster& raster) {
    if (raster != raster_) areas_ = areas_of(shapes_, raster);
    raster_ = raster;
    return areas_;
  }

 private:
  Shapes shapes_;
  Raster raster_;
  std::vector<Rectangle> areas_;
};

}  // namespace cudaimage
