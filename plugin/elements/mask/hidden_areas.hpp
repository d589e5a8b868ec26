#pragma once

#include <gst/gst.h>

#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/image.hpp"
#include "kernels/jpeg/syntax/metadata.hpp"

namespace cudaimage::plugin {

// What the properties `regions` and `roi-type` ask to hide.
class HiddenAreas {
 public:
  // Throws std::invalid_argument, which quotes the first bad region.
  HiddenAreas(std::string_view regions, std::string_view types);

  bool any() const { return !regions_.empty() || !types_.empty(); }

  // In the frame's own pixels. They may stick out of the picture.
  std::vector<Rectangle> in(GstBuffer* frame, int width, int height, jpeg::Orientation orientation) const;

 private:
  struct Fractions {
    double x, y, width, height;
  };

  static Fractions parse_region(std::string_view text);
  bool hides(GQuark type) const;

  std::vector<Fractions> regions_;
  std::vector<std::string> types_;
};

}  // namespace cudaimage::plugin
