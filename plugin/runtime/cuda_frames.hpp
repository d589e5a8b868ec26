#pragma once

#include "engine/runtime/shared_device.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// A CUDAMemory frame from the device's pool, which keeps them by format and size. A GstBufferPool would free
// them at every change of size and every stop, and each free stalls the device.
BufferPtr take_cuda_frame(SharedDevice& device, const ImageLayout& shape);

}  // namespace cudaimage::plugin
