#pragma once

#include <memory>
#include <mutex>

#include "engine/geometry/shapes.hpp"

namespace cudaimage {

// A picture as it is stored, cut into cells from its top left corner.
struct Raster {
  int width = 0, height = 0;
  Orientation orientation = Orientation::Upright;
  int cell_width = 1, cell_height = 1;

  bool operator==(const Raster&) const = default;
};

// The pixels that regions touch, and the whole cells that polygons touch. It keeps the last answer, since a
// stream's raster seldom changes. Any thread may use it.
class ShapeAreas {
 public:
  explicit ShapeAreas(Shapes shapes = {}, const char* owner = "a")
      : shapes_(std::move(shapes)), owner_(owner) {}

  bool empty() const { return shapes_.empty(); }

  // Throws as check_shapes() does, so a bad shape is an error of each picture.
  std::vector<Rectangle> in(const Raster& raster) const;

 private:
  struct Traced {
    std::mutex mutex;
    Raster raster;
    std::vector<Rectangle> areas;
  };

  Shapes shapes_;
  const char* owner_;
  std::unique_ptr<Traced> last_ = std::make_unique<Traced>();
};

}  // namespace cudaimage
