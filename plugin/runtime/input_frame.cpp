#include "plugin/runtime/input_frame.hpp"

#include <utility>

#include "kernels/core/error.hpp"
#include "plugin/gst/cuda_library.hpp"
#include "plugin/runtime/frame_memory.hpp"

namespace cudaimage::plugin {
namespace {

struct Upload {
  Buffer staging{Memory::Pinned};
  Buffer pixels{Memory::Device};
  Event staging_read{Backend::Cuda, Event::HostWait::Sleep};
};

struct Uploads {
  std::array<Upload, 2> for_pad;
};

size_t plane_extent(const ImageView& image, int plane) {
  return image.planes[plane].stride * (image.rows(plane) - 1) + image.row_bytes(plane);
}

void require_planes_inside(const ImageLayout& layout, size_t buffer_size) {
  ImageView shape{layout.format, layout.width, layout.height};
  for (int plane = 0; plane < shape.info().plane_count; ++plane) {
    shape.planes[plane].stride = layout.strides[plane];
    if (layout.strides[plane] >= static_cast<ptrdiff_t>(shape.row_bytes(plane)) &&
        layout.offsets[plane] < buffer_size &&
        plane_extent(shape, plane) <= buffer_size - layout.offsets[plane]) {
      continue;
    }
    throw std::runtime_error("A buffer of " + std::to_string(buffer_size) + " bytes is too small for a " +
                             std::to_string(layout.width) + "x" + std::to_string(layout.height) + " " +
                             shape.info().name + " frame whose plane " + std::to_string(plane) +
                             " has offset " + std::to_string(layout.offsets[plane]) + " and stride " +
                             std::to_string(layout.strides[plane]));
  }
}

bool samples_aligned(const ImageView& image) {
  const int bytes = image.info().sample_bytes;
  return is_aligned(image.planes[0].data, bytes) && image.planes[0].stride % bytes == 0;
}

}  // namespace

InputFrame::InputFrame(GstBuffer* buffer, const RawFormat& format, Lane& lane, int pad)
    : buffer_(share(buffer)), lane_(lane), width_(format.layout.width), height_(format.layout.height) {
  const ImageLayout layout = format.layout_of(buffer);
  device_frame_ = device_frame_in(buffer, lane.device, layout);
  if (device_frame_) {
    whole_ = device_frame_->view(format.colorimetry);
    device_frame_->begin_read(lane);
    return;
  }
  require_planes_inside(layout, gst_buffer_get_size(buffer));
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  // CUDAMemory can arrive under plain caps.
  if (gst_buffer_n_memory(buffer) == 1 && gst_memory_is_type(memory, GST_CUDA_MEMORY_TYPE_NAME)) {
    open_cuda_memory(memory, layout);
  } else {
    map_planes(layout);
    if (!lane.stream().on_gpu()) align_samples();
  }
  whole_.colorimetry = format.colorimetry;
  if (lane.stream().on_gpu() && !cuda_map_) upload(pad);
}

void InputFrame::read_until(const Mark& mark) {
  if (device_frame_) std::exchange(device_frame_, nullptr)->end_read(mark);
  if (!mark) cuda_map_.reset();
}

InputFrame::~InputFrame() {
  try {
    if (device_frame_) device_frame_->end_read(lane_.mark());
    // Nothing else stops a foreign pool from reusing a buffer that a queued kernel still reads.
    if (cuda_map_) lane_.wait();
  } catch (const std::exception& error) {
    GST_WARNING("%s", error.what());  // the context is broken, so the lane's next call reports it
  }
}

void InputFrame::map_planes(const ImageLayout& layout) {
  whole_ = {layout.format, layout.width, layout.height};
  for (int plane = 0; plane < whole_.info().plane_count; ++plane) {
    whole_.planes[plane].stride = layout.strides[plane];
    guint first = 0, count = 0;
    gsize skipped = 0;
    gst_buffer_find_memory(buffer(), layout.offsets[plane], plane_extent(whole_, plane), &first, &count,
                           &skipped);
    whole_.planes[plane].data =
        host_maps_.emplace_back(buffer(), GST_MAP_READ, first, count).bytes().data() + skipped;
  }
}

// The CPU's kernels read whole samples. An upload aligns them by itself.
void InputFrame::align_samples() {
  if (samples_aligned(whole_)) return;
  const ImageLayout aligned = ImageLayout::aligned(whole_.format, whole_.width, whole_.height);
  host_copy_.reserve(aligned.size);
  copy_on_host(aligned.view(host_copy_.data()), whole_);
  whole_ = aligned.view(host_copy_.data());
}

void InputFrame::open_cuda_memory(GstMemory* memory, const ImageLayout& layout) {
  const Device owner(GST_CUDA_MEMORY_CAST(memory)->context);
  const Device::Scope scope(owner);
  const MemoryMap& map = cuda_map_.emplace(memory, GST_MAP_READ | GST_MAP_CUDA);
  wait_for_producer(GST_CUDA_MEMORY_CAST(memory));
  // The map may have uploaded through the default stream, which ours do not wait for.
  check_cuda(cudaStreamSynchronize(cudaStreamLegacy), "cudaStreamSynchronize");
  whole_ = layout.view(map.bytes().data());
  if (owner == lane_.device) return;

  // Not a CPU map: some versions lose part of the V plane in one.
  host_copy_.reserve(map.bytes().size());
  check_cuda(cudaMemcpy(host_copy_.data(), map.bytes().data(), map.bytes().size(), cudaMemcpyDeviceToHost),
             "cudaMemcpy");
  ++lane_.stats->downloads;
  whole_ = layout.view(host_copy_.data());
  cuda_map_.reset();
}

// The driver would stage pageable memory too, but for one thread of the process at a time.
void InputFrame::upload(int pad) {
  Upload& upload = lane_.workspace.state<Uploads>().for_pad.at(pad);
  const ImageLayout layout = ImageLayout::aligned(whole_.format, whole_.width, whole_.height);
  upload.staging_read.wait();
  upload.staging.reserve(layout.size);
  upload.pixels.reserve(layout.size);
  copy_on_host(layout.view(upload.staging.data()), whole_);
  lane_.stream().copy(upload.pixels.data(), upload.staging.data(), layout.size);
  upload.staging_read.record(lane_.stream());
  whole_ = layout.view(upload.pixels.data(), whole_.colorimetry);
  ++lane_.stats->uploads;
}

}  // namespace cudaimage::plugin
