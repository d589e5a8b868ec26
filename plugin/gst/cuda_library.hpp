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

#include "kernels/core/format.hpp"
#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// False where there is no NVIDIA driver.
bool load_cuda_library();

bool cuda_memory_supports(Format format);

// Waits for the producer of a memory that is mapped for CUDA.
void wait_for_producer(GstCudaMemory* memory);

// Tells consumers that the work on a memory is done, after its map for writing is gone.
void mark_complete(GstCudaMemory* memory);

// An active pool of CUDAMemory frames for `caps`, and a frame from it.
ObjectPtr<GstBufferPool> new_cuda_pool(GstCudaContext* context, GstCaps* caps);
BufferPtr acquire_cuda_buffer(GstBufferPool* pool, int width);

}  // namespace cudaimage::plugin
