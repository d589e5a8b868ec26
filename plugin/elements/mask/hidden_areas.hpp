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

  bool any() const { return !regions_.empty() || !types_.empty(); }

  // In the frame's own pixels. They may stick out of the picture.
  std::vector<Rectangle> in(GstBuffer* frame, int width, int height, Orientation orientation) const;

 private:
  static Region parse_region(std::string_view text);
  bool hides(GQuark type) const;

  std::vector<Region> regions_;
  std::vector<std::string> types_;
};

}  // namespace cudaimage::plugin
