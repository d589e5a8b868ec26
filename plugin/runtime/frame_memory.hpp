// Our own GstMemory. It travels under plain caps, and holds a DeviceFrame for our elements. Anyone else
// maps it, which waits and downloads once, into GStreamer's default layout.
#pragma once

#include "plugin/gst/references.hpp"
#include "plugin/runtime/device_frame.hpp"

namespace cudaimage::plugin {

// What the frames of one outlet share.
class FrameStore {
 public:
  FrameStore(const Device& device, const ImageLayout& host_layout, std::shared_ptr<Stats> producer);

  const Device& device() const { return device_; }
  const ImageLayout& host_layout() const { return host_layout_; }

  // Both need the context to be current. A download waits for the lane.
  std::shared_ptr<DeviceFrame> take_frame();
  std::shared_ptr<Buffer> download(DeviceFrame& frame, Lane& lane);

  // For a CPU map, on any thread.
  std::shared_ptr<Buffer> download(DeviceFrame& frame);

 private:
  Device device_;
  ImageLayout host_layout_;
  std::shared_ptr<Stats> producer_;
  Recycler<DeviceFrame> frames_;
  Recycler<Buffer> host_copies_;
  std::mutex map_mutex_;
  std::shared_ptr<Lane> map_lane_;
};

// Buffers that keep a device frame alive, or the first `size` of some bytes on the host.
BufferPtr buffer_around(std::shared_ptr<FrameStore> store, std::shared_ptr<DeviceFrame> frame);
BufferPtr buffer_around(const std::shared_ptr<Buffer>& bytes, size_t size);

// The frame in `buffer`, if that is exactly one of ours, on `device`, in `host_layout`, and no one has
// written to its host copy. Else null.
DeviceFrame* device_frame_in(GstBuffer* buffer, const Device& device, const ImageLayout& host_layout);

}  // namespace cudaimage::plugin
