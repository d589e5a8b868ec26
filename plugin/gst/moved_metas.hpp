// The metas that hold positions in the picture.
#pragma once

#include <gst/video/video.h>

#include "engine/geometry/mapping.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

Rectangle area_of(const GstVideoRegionOfInterestMeta& region);

// Carries a meta over with its positions moved. A region that is cut off is dropped. A meta that we do not
// know moves itself where GStreamer can tell it how, and is else copied.
void move_meta(GstMeta* meta, GstBuffer* from, GstBuffer* to, const Mapping& mapping);

// Replaces a buffer without bytes with one whose metas follow the turn of a picture of this size.
void turn_metas(BufferPtr& stamp, int width, int height, Orientation turn);

}  // namespace cudaimage::plugin
