#pragma once

#include <optional>

#include "plugin/base/element.hpp"
#include "plugin/gst/raw_format.hpp"
#include "plugin/runtime/frame_memory.hpp"

namespace cudaimage::plugin {

// The frames of a source pad, for one set of caps and one kind of consumer. Several threads may use it.
class Outlet {
 public:
  enum class Route { DeviceFrames, CudaMemory, SystemMemory };

  // Looks at what is downstream. Returns `previous` if that still fits, so that its frames are kept.
  static std::shared_ptr<Outlet> open(const Element& element, GstPad* source_pad, GstCaps* caps,
                                      const std::shared_ptr<Outlet>& previous = nullptr);

  Outlet(const Element& element, GstCaps* caps, Route route);
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  ~Outlet();

  const RawFormat& format() const { return format_; }

  // Whether `buffer` is, as it stands, what this outlet's consumer expects.
  bool can_pass_on(GstBuffer* buffer, const RawFormat& format) const;

 private:
  friend class OutputFrame;

  RawFormat format_;
  Route route_;
  std::shared_ptr<FrameStore> store_;
  ObjectPtr<GstBufferPool> cuda_pool_;
};

// A frame to write with work that is queued on a lane, whose context is current throughout.
class OutputFrame {
 public:
  OutputFrame(Outlet& outlet, Lane& lane);
  OutputFrame(const OutputFrame&) = delete;
  OutputFrame& operator=(const OutputFrame&) = delete;

  const ImageView& view() const { return view_; }

  // Waits only if the consumer is not one of ours.
  BufferPtr finish();

  // For a caller that needs other results of the lane's work.
  BufferPtr finish_and_wait();
  // After either: the end of the lane's work on this frame.
  const Mark& written() const { return written_; }

 private:
  Outlet& outlet_;
  Lane& lane_;
  ImageView view_;
  Mark written_;
  std::shared_ptr<DeviceFrame> frame_;
  BufferPtr cuda_buffer_;
  std::optional<MemoryMap> cuda_map_;
};

}  // namespace cudaimage::plugin
