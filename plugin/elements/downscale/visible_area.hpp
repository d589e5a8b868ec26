#pragma once

#include "plugin/gst/raw_format.hpp"

namespace cudaimage::plugin {

// What a GstVideoCropMeta leaves of the buffer, or else the size of the caps. Throws if it leaves nothing.
Rectangle visible_area(GstBuffer* buffer, const RawFormat& format);

}  // namespace cudaimage::plugin
