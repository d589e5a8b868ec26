#pragma once

#include <deque>

#include "kernels/runtime/timeline.hpp"

namespace cudaimage {

// Keeps buffers from their pool while kernels of other libraries may still read them. Finding out when that
// is over stalls the device, so several buffers share the cost. Any thread may use it.
class Quarantine {
 public:
  enum class Readers {
    DefaultStream,  // or streams that wait for it, as GStreamer's do
    AnyStream,
  };

  explicit Quarantine(Context context) : context_(std::move(context)) {}
  Quarantine(const Quarantine&) = delete;
  Quarantine& operator=(const Quarantine&) = delete;
  ~Quarantine();

  void add(PooledBuffer buffer, Readers readers);  // makes no driver call

  // Call it before taking such a buffer from the pool. It waits for the readers if many buffers do.
  void release(Readers readers);
  // For a trimmer: lets go of the few that are left if none has come since the last call.
  void release_leftovers();

 private:
  struct Pile {
    std::vector<PooledBuffer> buffers;
    size_t bytes = 0;
    Fence read{};
  };

  void release(Readers readers, bool however_few);

  Context context_;
  std::mutex mutex_;
  std::array<Pile, 2> open_;  // by their readers
  std::deque<Pile> fenced_;
  bool has_grown_ = false;
  std::shared_ptr<Timeline> default_stream_ = std::make_shared<Timeline>(cudaStreamLegacy);
};

}  // namespace cudaimage
