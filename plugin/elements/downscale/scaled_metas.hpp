// The metas that hold positions in the picture.
#pragma once

#include "plugin/elements/downscale/geometry.hpp"
#include "plugin/gst/raw_format.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// What a GstVideoCropMeta leaves of the buffer, or else the size of the caps. Throws if it leaves nothing.
Rectangle visible_area(GstBuffer* buffer, const RawFormat& format);

// Moves a region with the picture, drops the crop, lets other metas about size scale themselves where they
// can, and copies the rest.
void carry_scaled_meta(GstMeta* meta, GstBuffer* from, GstBuffer* to, const Placement& placement);

}  // namespace cudaimage::plugin
