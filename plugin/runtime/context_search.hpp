#pragma once

#include "kernels/runtime/context.hpp"
#include "plugin/gst/references.hpp"

using GstCudaContext = struct _GstCudaContext;

namespace cudaimage::plugin {

// Two GstCudaContexts may wrap the same context.
Context context_of(GstCudaContext* context);
inline GstCudaContext* gst_context_of(const Context& context) {
  return static_cast<GstCudaContext*>(context.owner());
}

// The CUDA context for an element: the one that it was given, a neighbour's, the application's, or else the
// process's shared one, which it then announces. Only those on `device_id` count, unless that is -1.
// Throws NoDevice.
Context find_cuda_context(GstElement* element, int device_id);

}  // namespace cudaimage::plugin
