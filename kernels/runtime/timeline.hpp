#pragma once

#include <atomic>
#include <list>

#include "kernels/runtime/launch_queue.hpp"

namespace cudaimage {

// What a stream shares with its fences: their numbers, the events of those that were asked about, and the
// deferred launches, which must start before any event.
class Timeline {
 public:
  Timeline(Context context, cudaStream_t stream, std::shared_ptr<MemoryPool> pool = {}, size_t threads = 0)
      : context_(std::move(context)),
        stream_(stream),
        deferred_(std::in_place, stream, std::move(pool), threads) {}
  ~Timeline() { close(); }

  void defer_launches() { is_deferring_ = true; }
  void submit_deferred();

  // Lets `add` put work in the queue. Returns false if the work is to start at once.
  template <class Add>
  bool defer(const Add& add) {
    if (!is_deferring_) return false;
    const std::lock_guard lock(mutex_);
    if (is_deferring_) add(*deferred_);
    return is_deferring_;
  }

  void note_idle(uint64_t number);  // the stream has done all its work, and so reached this fence
  void close();                     // the same, and the stream goes

 private:
  friend class Fence;

  struct Recording {
    std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> event;
    uint64_t through;  // the last fence that it covers
  };

  const Recording& recording_after(uint64_t number);
  void advance(uint64_t number) { reached_ = std::max<uint64_t>(reached_, number); }
  void end_deferring();

  Context context_;
  cudaStream_t stream_;
  std::atomic<uint64_t> issued_ = 0, reached_ = 0;
  std::mutex mutex_;
  std::list<Recording> recorded_;  // oldest first; those that have been reached are used again
  std::atomic<bool> is_deferring_ = false;
  std::optional<LaunchQueue> deferred_;  // its graphs go with the stream
  std::exception_ptr lost_work_;         // no later fence is ever reached
};

}  // namespace cudaimage
