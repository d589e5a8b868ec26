#pragma once

#include <gst/gst.h>

#include <string>
#include <string_view>
#include <vector>

#include "engine/geometry/regions.hpp"

namespace cudaimage::plugin {

// What the properties `regions` and `roi-type` ask to hide.
class HiddenAreas {
 public:
  // Throws std::invalid_argument, which quotes the first bad region.
  HiddenAreas(std::string_view regions, std::string_view types);

  bool any() const { return !shapes_.empty() || !types_.empty(); }

  // In the frame's own pixels. They may stick out of the picture.
  std::vector<Rectangle> in(GstBuffer* frame, const Raster& raster);

 private:
  bool hides(GQuark type) const;

  ShapeAreas shapes_;
  std::vector<std::string> types_;
};

}  // namespace cudaimage::plugin
