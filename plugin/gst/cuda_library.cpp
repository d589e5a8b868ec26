#include "plugin/gst/cuda_library.hpp"

#include <tuple>

#include "kernels/core/math.hpp"

namespace cudaimage::plugin {
namespace {

// Before 1.24.4, a CPU map of I420 copies only the picture's width of each row, though V may start in
// mid-row. A frame as wide as its pitch has the same layout, and is copied whole.
int width_to_allocate(const GstVideoInfo& info) {
  guint major = 0, minor = 0, micro = 0, nano = 0;
  gst_version(&major, &minor, &micro, &nano);
  const GstVideoFormat format = GST_VIDEO_INFO_FORMAT(&info);
  const bool loses_v = std::tuple(minor, micro) < std::tuple(24U, 4U) &&
                       (format == GST_VIDEO_FORMAT_I420 || format == GST_VIDEO_FORMAT_YV12);
  constexpr int kPitchAlignment = 512;
  return loses_v ? round_up(info.width, kPitchAlignment) : info.width;
}

}  // namespace

bool load_cuda_library() {
  if (!gst_cuda_load_library()) return false;
  gst_cuda_memory_init_once();
  return true;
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

ObjectPtr<GstBufferPool> new_cuda_pool(GstCudaContext* context, GstCaps* caps) {
  GstVideoInfo info;
  gst_video_info_from_caps(&info, caps);
  const CapsPtr allocated(gst_caps_copy(caps));
  gst_caps_set_simple(allocated.get(), "width", G_TYPE_INT, width_to_allocate(info), nullptr);
  ObjectPtr<GstBufferPool> pool(gst_cuda_buffer_pool_new(context));
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, allocated.get(), static_cast<guint>(info.size), 0, 0);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (!gst_buffer_pool_set_config(pool.get(), config) || !gst_buffer_pool_set_active(pool.get(), TRUE)) {
    throw std::runtime_error("gst_buffer_pool_set_config failed for CUDAMemory: out of device memory?");
  }
  return pool;
}

BufferPtr acquire_cuda_buffer(GstBufferPool* pool, int width) {
  GstBuffer* buffer = nullptr;
  if (gst_buffer_pool_acquire_buffer(pool, &buffer, nullptr) != GST_FLOW_OK) {
    throw std::runtime_error("gst_buffer_pool_acquire_buffer failed for CUDAMemory: out of device memory?");
  }
  gst_buffer_get_video_meta(buffer)->width = width;
  GST_CUDA_MEMORY_CAST(gst_buffer_peek_memory(buffer, 0))->info.width = width;
  return BufferPtr(buffer);
}

}  // namespace cudaimage::plugin
