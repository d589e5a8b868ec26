#pragma once

#include "engine/geometry/mapping.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// A segmentation mask that covers `area`, cut and turned as the picture is. Some of the area must be left.
// The mask keeps its own resolution, and is a grey picture with a GstVideoMeta.
BufferPtr move_mask(GstBuffer* mask, const Rectangle& area, const Mapping& mapping);

}  // namespace cudaimage::plugin
