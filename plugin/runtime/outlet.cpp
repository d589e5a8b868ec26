#include "plugin/runtime/outlet.hpp"

#include "kernels/core/error.hpp"
#include "plugin/gst/cuda_library.hpp"
#include "plugin/runtime/memory_caps.hpp"

namespace cudaimage::plugin {
namespace {

constexpr const char* kRouteNames[] = {"device frames", "CUDAMemory", "system memory"};

}  // namespace

std::shared_ptr<Outlet> Outlet::open(const Element& element, GstPad* source_pad, GstCaps* caps,
                                     const std::shared_ptr<Outlet>& previous) {
  const RawFormat format = RawFormat::from_caps(caps);
  Route route = Route::SystemMemory;
  if (format.cuda_memory) {
    route = Route::CudaMemory;
  } else if (!element.may_use_cuda() || device_frames_wanted(source_pad)) {
    route = Route::DeviceFrames;
  }
  GST_CAT_DEBUG_OBJECT(element.category(), source_pad, "puts out %s as %" GST_PTR_FORMAT,
                       kRouteNames[static_cast<int>(route)], caps);
  if (previous && previous->format_ == format && previous->route_ == route) return previous;
  return std::make_shared<Outlet>(element, caps, route);
}

Outlet::Outlet(const Element& element, GstCaps* caps, Route route)
    : format_(RawFormat::from_caps(caps)), route_(route) {
  const Device device = element.device();
  if (route != Route::CudaMemory) {
    store_ = std::make_shared<FrameStore>(device, format_.layout, element.stats());
  } else {
    cuda_pool_ = new_cuda_pool(device.context(), caps);
  }
}

Outlet::~Outlet() {
  if (cuda_pool_) gst_buffer_pool_set_active(cuda_pool_.get(), FALSE);
}

bool Outlet::can_pass_on(GstBuffer* buffer, const RawFormat& format) const {
  if (format != format_ || gst_buffer_get_size(buffer) < format_.layout.size) return false;
  return route_ == Route::CudaMemory || format.layout_of(buffer) == format_.layout;
}

OutputFrame::OutputFrame(Outlet& outlet, Lane& lane) : outlet_(outlet), lane_(lane) {
  const RawFormat& format = outlet.format_;
  if (outlet.route_ != Outlet::Route::CudaMemory) {
    frame_ = outlet.store_->take_frame();
    frame_->begin_write(lane);
    view_ = frame_->view(format.colorimetry);
    return;
  }
  cuda_buffer_ = acquire_cuda_buffer(outlet.cuda_pool_.get(), format.layout.width);
  GstMemory* memory = gst_buffer_peek_memory(cuda_buffer_.get(), 0);
  const MemoryMap& map = cuda_map_.emplace(memory, GST_MAP_WRITE | GST_MAP_CUDA);
  // The last consumer may have left work on the default stream, which ours do not wait for.
  check_cuda(cudaStreamSynchronize(cudaStreamLegacy), "cudaStreamSynchronize");
  view_ = format.layout_of(cuda_buffer_.get()).view(map.bytes().data(), format.colorimetry);
}

BufferPtr OutputFrame::finish() {
  if (outlet_.route_ != Outlet::Route::DeviceFrames) return finish_and_wait();
  written_ = lane_.mark();
  frame_->end_write(written_);
  return buffer_around(outlet_.store_, std::move(frame_));
}

BufferPtr OutputFrame::finish_and_wait() {
  if (outlet_.route_ == Outlet::Route::SystemMemory) {
    return buffer_around(outlet_.store_->download(*frame_, lane_), outlet_.format_.layout.size);
  }
  lane_.wait();
  if (outlet_.route_ == Outlet::Route::DeviceFrames) return buffer_around(outlet_.store_, std::move(frame_));
  cuda_map_.reset();
  mark_complete(GST_CUDA_MEMORY_CAST(gst_buffer_peek_memory(cuda_buffer_.get(), 0)));
  return std::move(cuda_buffer_);
}

}  // namespace cudaimage::plugin
