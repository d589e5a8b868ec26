#pragma once

#include <optional>

#include "plugin/gst/raw_format.hpp"
#include "plugin/runtime/downstream.hpp"
#include "plugin/runtime/frame_memory.hpp"

namespace cudaimage::plugin {

// How a source pad's frames are made, for one set of caps and one kind of consumer. It owns no memory.
struct Outlet {
  enum class Route { DeviceFrames, CudaMemory, SystemMemory };

  Outlet(DevicePtr where, std::shared_ptr<Stats> producer, Downstream& downstream, GstCaps* caps);

  // Whether `buffer` is, as it stands, what the consumer expects.
  bool can_pass_on(GstBuffer* buffer, const RawFormat& its_format) const;
  const char* route_name() const;

  DevicePtr device;
  std::shared_ptr<Stats> stats;
  RawFormat format;
  Route route = Route::SystemMemory;
  bool ours_is_next = false;
};

// A frame to write with work that is queued on a stream. It is made, and closed, with the context current.
class OutputFrame {
 public:
  // `reused` is memory that has room for it. CUDAMemory cannot take it over.
  OutputFrame(const Outlet& outlet, StreamLease& lease, const PooledBuffer& reused = nullptr);
  OutputFrame(const OutputFrame&) = delete;
  OutputFrame& operator=(const OutputFrame&) = delete;

  const ImageView& view() const { return view_; }

  // Only our own elements take a frame whose work is still to be done.
  bool can_leave_unfinished() const {
    return route_ == Outlet::Route::DeviceFrames && frame_.device->on_gpu();
  }
  BufferPtr leave_unfinished(std::shared_ptr<PendingWork> work, const PooledBuffer& source);

  // Else: close it after the last write, wait for the stream, and take it.
  void close(StreamLease& lease);
  BufferPtr take();

 private:
  Outlet::Route route_;
  DeviceFrame frame_;
  ImageView view_;
  BufferPtr buffer_;  // unless the route is DeviceFrames
};

}  // namespace cudaimage::plugin
