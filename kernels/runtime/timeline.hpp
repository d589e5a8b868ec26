#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <list>
#include <mutex>
#include <optional>

#include "kernels/runtime/launch_queue.hpp"

namespace cudaimage {

// What a stream shares with its fences: their numbers, the events of those that were asked about, and the
// deferred launches, which must start before any event.
class Timeline {
 public:
  explicit Timeline(cudaStream_t stream, std::shared_ptr<MemoryPool> pool = {}, size_t resident_threads = 0)
      : stream_(stream), deferred_(std::in_place, stream, std::move(pool), resident_threads) {}

  uint64_t next_number() { return ++issued_; }
  bool known_reached(uint64_t number) const { return number <= reached_; }

  // Gives `ask` an event that follows the fence, and notes it if that says that it has been reached.
  bool reached(uint64_t number, const std::function<bool(const Event&)>& ask);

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

  void note_idle(uint64_t number = 0);  // the stream has done all its work, and so reached this fence
  void close();                         // the same, and the stream goes

 private:
  struct Recording {
    Event event;
    uint64_t through = 0;  // the last fence that it covers
  };

  void advance(uint64_t number);
  void end_deferring();

  cudaStream_t stream_;
  std::atomic<uint64_t> issued_ = 0, reached_ = 0;
  std::mutex mutex_;
  std::list<Recording> recorded_, spare_;
  std::atomic<bool> is_deferring_ = false;
  std::optional<LaunchQueue> deferred_;  // its graphs go with the stream
  std::exception_ptr lost_work_;         // no later fence is ever reached
};

}  // namespace cudaimage
