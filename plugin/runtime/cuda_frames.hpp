#pragma once

#include <list>
#include <mutex>
#include <optional>

#include "kernels/runtime/timeline.hpp"
#include "plugin/gst/raw_format.hpp"
#include "plugin/gst/references.hpp"
#include "plugin/runtime/context.hpp"

namespace cudaimage::plugin {

// A device's CUDAMemory frames. GStreamer ties each to a format and a size, so they are kept by those.
// A GstBufferPool would free them at every change of size and every stop, and each free stalls the device.
class CudaFrames : public std::enable_shared_from_this<CudaFrames> {
 public:
  explicit CudaFrames(Context context) : context_(std::move(context)) {}
  CudaFrames(const CudaFrames&) = delete;
  CudaFrames& operator=(const CudaFrames&) = delete;
  ~CudaFrames();

  // A frame that work on `stream` may write. This and the last need the context.
  BufferPtr take(const ImageLayout& shape, Stream& stream);

  // As MemoryPool's.
  void age();
  size_t unused_bytes();
  bool free_one_unused();

 private:
  struct Free {
    void operator()(GstMemory* memory) const;
  };
  struct Idle {
    std::unique_ptr<GstMemory, Free> memory;
    std::optional<Fence> release;  // after it came back; none until enough frames have gathered for one
    uint64_t period;
  };
  using IdleList = std::list<Idle>;

  static gboolean on_last_unref(GstMiniObject* memory);
  void put_back(GstMemory* memory);
  Fence fence_release();
  GstMemory* reuse(const ImageLayout& shape, Stream& stream);
  IdleList over_the_limit();

  Context context_;
  std::mutex mutex_;
  IdleList idle_;  // the oldest first
  std::shared_ptr<Timeline> default_stream_ = std::make_shared<Timeline>(cudaStreamLegacy);
  size_t idle_bytes_ = 0;
  uint64_t period_ = 0;
};

}  // namespace cudaimage::plugin
