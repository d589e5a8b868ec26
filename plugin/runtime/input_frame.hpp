#pragma once

#include <list>
#include <optional>

#include "plugin/gst/raw_format.hpp"
#include "plugin/gst/references.hpp"
#include "plugin/runtime/device_frame.hpp"

namespace cudaimage::plugin {

// Makes any raw buffer readable for the work that is queued on a lane during this object's life: one of our
// frames, CUDAMemory of any context, or system memory. The lane's context is current throughout.
class InputFrame {
 public:
  // `pad` tells apart the inputs that a lane has at once.
  InputFrame(GstBuffer* buffer, const RawFormat& format, Lane& lane, int pad = 0);
  InputFrame(const InputFrame&) = delete;
  InputFrame& operator=(const InputFrame&) = delete;
  ~InputFrame();

  GstBuffer* buffer() const { return buffer_.get(); }

  // At the size of the caps.
  ImageView view() const { return whole_.crop({0, 0, width_, height_}); }

  // All that the buffer holds, which is what a GstVideoCropMeta refers to.
  const ImageView& whole_view() const { return whole_; }

  // Says that no work after `mark` reads the frame, which spares the destructor a mark or a wait of its own.
  void read_until(const Mark& mark);

 private:
  void map_planes(const ImageLayout& layout);
  void align_samples();
  void open_cuda_memory(GstMemory* memory, const ImageLayout& layout);
  void upload(int pad);

  BufferPtr buffer_;
  Lane& lane_;
  int width_, height_;
  ImageView whole_;
  DeviceFrame* device_frame_ = nullptr;
  std::optional<MemoryMap> cuda_map_;
  std::list<BufferMap> host_maps_;
  Buffer host_copy_{Memory::Pageable};
};

}  // namespace cudaimage::plugin
