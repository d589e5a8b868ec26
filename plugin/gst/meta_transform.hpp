// A mapping, in the terms of GStreamer's own meta transforms.
#pragma once

#include <gst/video/video.h>

#include <functional>

#include "engine/geometry/mapping.hpp"

namespace cudaimage::plugin {

// Calls `apply` with each transform that can state the mapping, until it returns true. Returns whether it
// did.
bool try_meta_transforms(const Mapping& mapping,
                         const std::function<bool(GQuark type, gpointer data)>& apply);

}  // namespace cudaimage::plugin
