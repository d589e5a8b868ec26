#pragma once

#include <gst/video/video.h>

#include "plugin/base/splitter.hpp"

namespace cudaimage::plugin {

// Everything about a decoded frame that shows in its caps.
struct FrameShape {
  int width = 0, height = 0;
  Format natural_format = Format::GRAY8;
  Colorimetry colorimetry;
  GstVideoInterlaceMode interlacing = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  GstVideoFieldOrder field_order = GST_VIDEO_FIELD_ORDER_UNKNOWN;
  int pixel_aspect_width = 1, pixel_aspect_height = 1;

  bool operator==(const FrameShape&) const = default;
};

inline bool is_interlaced(const FrameShape& shape) {
  return shape.interlacing != GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
}

// `input_caps` may be null.
FrameShape shape_of(const CodedFrame& coded, Orientation turn, GstCaps* input_caps);

}  // namespace cudaimage::plugin
