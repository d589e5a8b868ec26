#pragma once

#include "plugin/gst/references.hpp"
#include "plugin/runtime/context.hpp"

namespace cudaimage::plugin {

// The CUDA context for an element: the one that it was given, a neighbour's, the application's, or else the
// process's shared one, which it then announces. Only those on `device_id` count, unless that is -1.
// Throws NoDevice.
Context find_cuda_context(GstElement* element, int device_id);

}  // namespace cudaimage::plugin
