#include "plugin/gst/cuda_library.hpp"

#include <tuple>

#include "kernels/core/error.hpp"

namespace cudaimage::plugin {
namespace {

// Before 1.24.4, a CPU map of I420 copies only the picture's width of each row, though V may start in
// mid-row. A frame as wide as its pitch has the same layout, and is copied whole.
int width_to_allocate(const ImageLayout& shape) {
  guint major = 0, minor = 0, micro = 0, nano = 0;
  gst_version(&major, &minor, &micro, &nano);
  const bool loses_v = std::tuple(minor, micro) < std::tuple(24U, 4U) &&
                       (shape.format == Format::I420 || shape.format == Format::YV12);
  constexpr int kPitchAlignment = 512;
  return loses_v ? round_up(shape.width, kPitchAlignment) : shape.width;
}

GstVideoFormat video_format(Format format) { return gst_video_format_from_string(format_info(format).name); }

}  // namespace

// In GStreamer 1.22, a second thread in the loader clears functions that the first already calls.
bool load_cuda_library() {
  static const bool is_loaded = gst_cuda_load_library() && (gst_cuda_memory_init_once(), true);
  return is_loaded;
}

bool cuda_memory_supports(Format format) {
  switch (format) {
    case Format::GRAY8:
    case Format::GRAY16_LE:
    case Format::F32LE:
    case Format::Y41B:
    case Format::YVYU:
    case Format::xRGB:
    case Format::xBGR:
    case Format::NV16:
    case Format::NV24:
    case Format::RGBA64_LE:
#if !GST_CHECK_VERSION(1, 26, 0)
    case Format::I420_12LE:
    case Format::Y444_10LE:
    case Format::Y444_12LE:
#endif
      return false;
    default:
      return true;
  }
}

void wait_for_producer([[maybe_unused]] GstCudaMemory* memory) {
#if GST_CHECK_VERSION(1, 24, 0)
  gst_cuda_memory_sync(memory);
#endif
}

void mark_complete([[maybe_unused]] GstCudaMemory* memory) {
#if GST_CHECK_VERSION(1, 24, 0)
  GST_MEMORY_FLAG_UNSET(memory, GST_CUDA_MEMORY_TRANSFER_NEED_SYNC);
#endif
}

GstMemory* new_cuda_memory(GstCudaContext* context, const ImageLayout& shape) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, video_format(shape.format), width_to_allocate(shape), shape.height);
  const ObjectPtr<GstAllocator> allocator(gst_allocator_find(GST_CUDA_MEMORY_TYPE_NAME));
#if GST_CHECK_VERSION(1, 24, 0)
  GstMemory* memory = gst_cuda_allocator_alloc(GST_CUDA_ALLOCATOR(allocator.get()), context, nullptr, &info);
#else
  GstMemory* memory = gst_cuda_allocator_alloc(GST_CUDA_ALLOCATOR(allocator.get()), context, &info);
#endif
  if (!memory) throw CudaError(cudaErrorMemoryAllocation, "gst_cuda_allocator_alloc");
  GST_CUDA_MEMORY_CAST(memory)->info.width = shape.width;
  return memory;
}

BufferPtr buffer_around_cuda_memory(GstMemory* memory) {
  memory->offset = 0;
  memory->size = memory->maxsize;
  GST_MEMORY_FLAG_UNSET(memory, GST_CUDA_MEMORY_TRANSFER_NEED_UPLOAD);
  BufferPtr buffer(gst_buffer_new());
  gst_buffer_append_memory(buffer.get(), memory);
  GstVideoInfo& info = GST_CUDA_MEMORY_CAST(memory)->info;
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT(&info),
                                 info.width, info.height, GST_VIDEO_INFO_N_PLANES(&info), info.offset,
                                 info.stride);
  return buffer;
}

}  // namespace cudaimage::plugin
