#include "plugin/runtime/input_frame.hpp"

#include <utility>

#include "kernels/core/error.hpp"
#include "kernels/runtime/upload.hpp"
#include "plugin/gst/cuda_library.hpp"
#include "plugin/runtime/context_search.hpp"
#include "plugin/runtime/frame_memory.hpp"

namespace cudaimage::plugin {
namespace {

// CUDAMemory can arrive under plain caps.
GstMemory* cuda_memory_in(GstBuffer* buffer) {
  if (gst_buffer_n_memory(buffer) != 1) return nullptr;
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  return gst_memory_is_type(memory, GST_CUDA_MEMORY_TYPE_NAME) ? memory : nullptr;
}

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

StreamLease lease_for(GstBuffer* buffer, const RawFormat& format, const DevicePtr& device) {
  const DeviceFrame* frame = device_frame_in(buffer, device, format.layout_of(buffer));
  if (!frame || !frame->writing) return StreamLease(device);
  // Behind a tee, the other branches must not come to wait for this one's work.
  if (!gst_buffer_is_writable(buffer) || !gst_buffer_is_all_memory_writable(buffer))
    frame->writing->end().record();
  std::optional<StreamLease> own = frame->writing->claim();
  return own ? std::move(*own) : StreamLease(device);
}

bool is_foreign(GstBuffer* buffer, const RawFormat& format, const DevicePtr& device) {
  return !device_frame_in(buffer, device, format.layout_of(buffer));
}

bool is_in_host_memory(GstBuffer* buffer, const RawFormat& format, const DevicePtr& device) {
  return is_foreign(buffer, format, device) && !cuda_memory_in(buffer);
}

InputFrame::InputFrame(GstBuffer* buffer, const RawFormat& format, const DevicePtr& device, Stats& stats)
    : buffer_(share(buffer)), device_(device), width_(format.layout.width), height_(format.layout.height) {
  const ImageLayout layout = format.layout_of(buffer);
  if (const DeviceFrame* frame = device_frame_in(buffer, device_, layout)) {
    whole_ = frame->view(format.colorimetry);
    pixels_ = frame->pixels;
    is_ours_ = true;
    note_reader(buffer);
    if (frame->writing) written_ = frame->writing->end();
    return;
  }
  require_planes_inside(layout, gst_buffer_get_size(buffer));
  if (GstMemory* memory = cuda_memory_in(buffer)) {
    open_cuda_memory(memory, layout, stats);
  } else {
    map_planes(layout);
    align_samples();
  }
  whole_.colorimetry = format.colorimetry;
}

InputFrame::InputFrame(GstBuffer* buffer, const RawFormat& format, StreamLease& lease, Stats& stats)
    : InputFrame(buffer, format, lease.device(), stats) {
  if (is_ours_) {
    open_for(lease);
  } else if (device_->on_gpu() && !cuda_map_) {
    upload(lease);
    ++stats.uploads;
  }
}

void InputFrame::open_for(StreamLease& lease) const {
  lease.stream().follow(written_);
  if (pixels_) lease.stream().hold(pixels_);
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

// The CPU's kernels read whole samples.
void InputFrame::align_samples() {
  if (samples_aligned(whole_)) return;
  const ImageLayout aligned = ImageLayout::aligned(whole_.format, whole_.width, whole_.height);
  pixels_ = device_->take(Memory::Pageable, aligned.size);
  copy_on_host(aligned.view(pixels_->data()), whole_);
  whole_ = aligned.view(pixels_->data());
}

void InputFrame::open_cuda_memory(GstMemory* memory, const ImageLayout& layout, Stats& stats) {
  const Context owner = context_of(GST_CUDA_MEMORY_CAST(memory)->context);
  const Context::Scope scope(owner);
  const MemoryMap& map = cuda_map_.emplace(memory, GST_MAP_READ | GST_MAP_CUDA);
  wait_for_producer(GST_CUDA_MEMORY_CAST(memory));
  // A memory without a stream is written, and uploaded, on the default one, which ours do not wait for.
  check_cuda(cudaStreamSynchronize(cudaStreamLegacy), "cudaStreamSynchronize");
  whole_ = layout.view(map.bytes().data());
  if (owner.handle() == device_->context().handle()) return;

  // Not a CPU map: some versions lose part of the V plane in one.
  pixels_ = device_->take(Memory::Pageable, map.bytes().size());
  check_cuda(cudaMemcpy(pixels_->data(), map.bytes().data(), map.bytes().size(), cudaMemcpyDeviceToHost),
             "cudaMemcpy");
  ++stats.downloads;
  whole_ = layout.view(pixels_->data());
  cuda_map_.reset();
}

void InputFrame::upload(StreamLease& lease) {
  const ImageLayout layout = ImageLayout::aligned(whole_.format, whole_.width, whole_.height);
  const PooledBuffer host_copy = std::exchange(pixels_, device_->take(Memory::Device, layout.size));
  Stream& stream = lease.stream();
  stream.hold(pixels_);
  upload_picture(pixels_->data(), whole_, stream);
  written_ = stream.fence();
  whole_ = layout.view(pixels_->data(), whole_.colorimetry);
}

}  // namespace cudaimage::plugin
