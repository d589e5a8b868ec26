#pragma once

#include <list>
#include <optional>

#include "plugin/gst/raw_format.hpp"
#include "plugin/gst/references.hpp"
#include "plugin/runtime/device_frame.hpp"

namespace cudaimage::plugin {

// The stream for the work on `buffer`: the frame's own, unless it has none or another branch has taken it.
StreamLease lease_for(GstBuffer* buffer, const RawFormat& format, const DevicePtr& device);

// Whether reading `buffer` takes the host's time: for a copy, or a wait for its producer.
bool is_foreign(GstBuffer* buffer, const RawFormat& format, const DevicePtr& device);

// Whether it is neither a frame of ours on `device` nor CUDAMemory.
bool is_in_host_memory(GstBuffer* buffer, const RawFormat& format, const DevicePtr& device);

// Makes any raw buffer readable on a device: one of our frames, CUDAMemory of any context, or system memory.
class InputFrame {
 public:
  // Work on the lease's stream may read it. These and open_for() need the context.
  InputFrame(GstBuffer* buffer, const RawFormat& format, StreamLease& lease, Stats& stats);
  // For the host to read: any frame on the CPU backend, else one in host memory.
  InputFrame(GstBuffer* buffer, const RawFormat& format, const DevicePtr& device, Stats& stats);
  InputFrame(const InputFrame&) = delete;
  InputFrame& operator=(const InputFrame&) = delete;

  // So may work on another stream.
  void open_for(StreamLease& lease) const;

  // Nothing stops a foreign pool from reusing CUDAMemory that a queued kernel still reads. So if this is
  // true, wait for the streams before the frame goes.
  bool is_borrowed() const { return cuda_map_.has_value(); }

  GstBuffer* buffer() const { return buffer_.get(); }
  const PooledBuffer& pixels() const { return pixels_; }  // null unless they are from our pool

  // At the size of the caps.
  ImageView view() const { return whole_.crop({0, 0, width_, height_}); }

  // All that the buffer holds, which is what a GstVideoCropMeta refers to.
  const ImageView& whole_view() const { return whole_; }

 private:
  void map_planes(const ImageLayout& layout);
  void align_samples();
  void open_cuda_memory(GstMemory* memory, const ImageLayout& layout, Stats& stats);
  void upload(StreamLease& lease);

  BufferPtr buffer_;
  DevicePtr device_;
  int width_, height_;
  bool is_ours_ = false;
  ImageView whole_;
  PooledBuffer pixels_;
  Fence written_;
  std::optional<MemoryMap> cuda_map_;
  std::list<BufferMap> host_maps_;
};

}  // namespace cudaimage::plugin
