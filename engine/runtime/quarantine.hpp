#pragma once

#include <deque>

#include "kernels/runtime/timeline.hpp"

namespace cudaimage {

// Keeps buffers from their pool while kernels of other libraries may still read them. Finding out when that
// is over stalls the device, so several buffers share the cost. Any thread may use it.
class Quarantine {
 public:
  enum Readers { DefaultStream, AnyStream };  // GStreamer's streams wait for the default one

  Quarantine(Context context, Readers readers) : context_(std::move(context)), readers_(readers) {}

  void add(PooledBuffer buffer);  // makes no driver call
  // Call it before taking such a buffer from the pool. It waits for the readers if many buffers do.
  // A trimmer asks for the leftovers: the few that are there if none has come since its last call.
  void release(bool leftovers = false);

 private:
  const Context context_;
  const Readers readers_;
  const std::shared_ptr<Timeline> default_stream_ = std::make_shared<Timeline>(context_, cudaStreamLegacy);
  std::mutex mutex_;
  std::deque<std::pair<PooledBuffer, Fence>> held_;  // oldest first
  size_t unchecked_ = 0, unchecked_bytes_ = 0;       // the newest, whose fences are not recorded
  bool has_grown_ = false;
};

}  // namespace cudaimage
