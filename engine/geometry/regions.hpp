#pragma once

#include <span>

#include "cudaimage/options.hpp"

namespace cudaimage {

// Parts of the picture as viewers show it.
struct Shapes {
  std::vector<Region> regions{};
  std::vector<Polygon> polygons{};

  bool empty() const { return regions.empty() && polygons.empty(); }

  // Four numbers are a region, and more are a polygon's x and y in turn. Returns the shape's fault.
  const char* add(std::span<const double> numbers);
};

// What is wrong with a shape, as in "hides nothing". Null if nothing is.
const char* fault_of(const Region& region);
const char* fault_of(const Polygon& polygon);

// Throws std::invalid_argument for the first fault. `owner` is as in "a mask's".
void check_shapes(const Shapes& shapes, const char* owner);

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
