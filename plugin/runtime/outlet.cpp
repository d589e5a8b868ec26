#include "plugin/runtime/outlet.hpp"

#include "kernels/runtime/fields.hpp"
#include "plugin/gst/cuda_library.hpp"
#include "plugin/runtime/cuda_frames.hpp"

namespace cudaimage::plugin {

Outlet::Outlet(DevicePtr where, std::shared_ptr<Stats> producer, Downstream& downstream, GstCaps* caps)
    : device(std::move(where)), stats(std::move(producer)), format(RawFormat::from_caps(caps)) {
  if (format.cuda_memory) {
    route = Route::CudaMemory;
  } else if (!device->on_gpu() || downstream.consumers().ours) {
    route = Route::DeviceFrames;
    ours_is_next = downstream.consumers().ours_is_next;
  }
}

bool Outlet::can_pass_on(GstBuffer* buffer, const RawFormat& its_format) const {
  if (its_format != format || gst_buffer_get_size(buffer) < format.layout.size) return false;
  return route == Route::CudaMemory || format.layout_of(buffer) == format.layout;
}

const char* Outlet::route_name() const {
  constexpr const char* kNames[] = {"device frames", "CUDAMemory", "system memory"};
  return kNames[static_cast<int>(route)];
}

OutputFrame::OutputFrame(const Outlet& outlet, StreamLease& lease, const PooledBuffer& reused)
    : route_(outlet.route),
      frame_{outlet.device, outlet.stats, outlet.format.layout, outlet.format.layout, {}} {
  const RawFormat& format = outlet.format;
  Stream& stream = lease.stream();
  if (route_ == Outlet::Route::CudaMemory) {
    buffer_ = take_cuda_frame(*outlet.device, format.layout);
    GstMemory* memory = gst_buffer_peek_memory(buffer_.get(), 0);
    stream.hold(std::shared_ptr<GstMemory>(gst_memory_ref(memory), UnrefMiniObject{}));
    // The pointer outlives the map, which only tells the memory that its host copy is out of date.
    uint8_t* pixels = MemoryMap(memory, GST_MAP_WRITE | GST_MAP_CUDA).bytes().data();
    view_ = format.layout_of(buffer_.get()).view(pixels, format.colorimetry);
    return;
  }
  if (stream.on_gpu())
    frame_.layout = ImageLayout::aligned(format.layout.format, format.layout.width, format.layout.height);
  frame_.pixels = reused ? reused : outlet.device->take(stream.image_memory(), frame_.layout.size);
  stream.hold(frame_.pixels);
  // Operations leave padding alone, and what was in that memory before must not reach a file.
  if (!stream.on_gpu()) clear_padding(frame_.layout, frame_.pixels->data());
  view_ = frame_.view(format.colorimetry);
}

BufferPtr OutputFrame::leave_unfinished(std::shared_ptr<PendingWork> work, const PooledBuffer& source) {
  frame_.source = source;
  frame_.writing = std::move(work);
  return buffer_around(std::move(frame_));
}

void OutputFrame::close(StreamLease& lease) {
  if (!lease.stream().on_gpu())
    fill_spare_chroma_rows(frame_.layout, frame_.pixels->data(), view_, lease.stream());
  if (route_ == Outlet::Route::SystemMemory) buffer_ = start_download(frame_, lease);
}

BufferPtr OutputFrame::take() {
  if (route_ == Outlet::Route::DeviceFrames) return buffer_around(std::move(frame_));
  if (route_ == Outlet::Route::CudaMemory)
    mark_complete(GST_CUDA_MEMORY_CAST(gst_buffer_peek_memory(buffer_.get(), 0)));
  return std::move(buffer_);
}

}  // namespace cudaimage::plugin
