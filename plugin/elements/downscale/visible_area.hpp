#pragma once

#include "plugin/gst/raw_format.hpp"

namespace cudaimage::plugin {

// What a GstVideoCropMeta leaves of the buffer, or else the size of the caps. Throws if it leaves nothing.
Rectangle visible_area(GstBuffer* buffer, const RawFormat& format);

struct Margins {
  int left = 0, right = 0, top = 0, bottom = 0;
};

// What the margins leave of `area`. Throws NegotiationError if that is nothing.
Rectangle inside(const Rectangle& area, const Margins& margins);

}  // namespace cudaimage::plugin
