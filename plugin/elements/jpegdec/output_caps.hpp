#pragma once

#include <gst/video/gstvideodecoder.h>

#include "kernels/core/format.hpp"
#include "plugin/base/element.hpp"

namespace cudaimage::plugin {

// Everything about a decoded frame that shows in its caps.
struct FrameShape {
  int width = 0, height = 0;
  Format natural_format = Format::GRAY8;
  bool full_range = true;
  bool two_fields = false;
  int pixel_aspect_width = 1, pixel_aspect_height = 1;

  bool operator==(const FrameShape&) const = default;
};

// The best fixed caps that downstream takes. `input_caps` may be null. Throws NegotiationError.
CapsPtr choose_output_caps(const Element& decoder, GstPad* source_pad, const FrameShape& shape,
                           GstCaps* input_caps);

// The answer to a caps query on the sink pad: a size or a rate that downstream insists on reaches the camera.
CapsPtr input_caps_for(GstVideoDecoder* decoder, bool keeps_size, GstCaps* filter);

}  // namespace cudaimage::plugin
