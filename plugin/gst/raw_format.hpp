#pragma once

#include <gst/video/video.h>

#include "kernels/core/image.hpp"

namespace cudaimage::plugin {

// What fixed raw caps say: video/x-raw, or video/x-disparity for floats.
struct RawFormat {
  ImageLayout layout;  // GStreamer's default one
  Colorimetry colorimetry;
  bool cuda_memory = false;
  GstVideoInterlaceMode interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;

  // Throws NegotiationError.
  static RawFormat from_caps(const GstCaps* caps);

  // How the pixels lie in this buffer: as its GstVideoMeta says, which may show more than the caps do.
  ImageLayout layout_of(GstBuffer* buffer) const;

  // Whether this buffer's even and odd rows are two fields.
  bool is_interlaced(GstBuffer* buffer) const;

  bool operator==(const RawFormat&) const = default;
};

}  // namespace cudaimage::plugin
