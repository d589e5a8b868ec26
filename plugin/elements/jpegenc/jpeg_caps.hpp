#pragma once

#include <gst/video/video.h>

#include "kernels/jpeg/encode/encode.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

struct JpegCaps {
  Subsampling subsampling;  // never Auto
  CapsPtr caps;
  CapsPtr taken{};  // what downstream allows of such files
};

CapsPtr jpeg_template_caps();

// The subsampling that the settings ask for, or else the best one that downstream takes, with the caps of
// such files. The base class adds the size and the rate. Throws NegotiationError.
JpegCaps choose_jpeg_caps(GstCaps* downstream, Format input, const EncodeOptions& settings, bool for_rtp);

// A device such as v4l2sink lists colorimetries for JPEG, and takes no other label. The files stay JFIF.
void follow_listed_colorimetry(GstVideoColorimetry& colorimetry, GstCaps* taken);

}  // namespace cudaimage::plugin
