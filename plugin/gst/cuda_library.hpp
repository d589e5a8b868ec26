// GStreamer's CUDA library, with everything that differs between its versions.
#pragma once

#define GST_USE_UNSTABLE_API
#include <gst/gst.h>
#if GST_CHECK_VERSION(1, 24, 0)
#include <gst/cuda/gstcuda.h>
#else
#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudautils.h>
#endif

#include "kernels/core/image.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// False where there is no NVIDIA driver.
bool load_cuda_library();

bool cuda_memory_supports(Format format);

// Waits for the producer of a memory that is mapped for CUDA.
void wait_for_producer(GstCudaMemory* memory);

// Tells consumers that the work on a memory is done, after its map for writing is gone.
void mark_complete(GstCudaMemory* memory);

// CUDAMemory with the format and the size of `shape`, and GStreamer's own choice of layout.
GstMemory* new_cuda_memory(GstCudaContext* context, const ImageLayout& shape);

// Takes new or used memory over, for a frame that is to be written on the device.
BufferPtr buffer_around_cuda_memory(GstMemory* memory);

}  // namespace cudaimage::plugin
