#pragma once

#include <atomic>
#include <exception>
#include <list>
#include <mutex>
#include <optional>

#include "kernels/runtime/launch.hpp"

namespace cudaimage {

// What a stream shares with its fences: their numbers, the events of those that were asked about, and the
// gathered launches, which must start before any event.
class Timeline {
 public:
  explicit Timeline(cudaStream_t stream) : stream_(stream) {}

  uint64_t next_number() { return ++issued_; }
  bool known_reached(uint64_t number) const { return number <= reached_; }

  void record(uint64_t number);
  bool reached(uint64_t number);
  void hold_back(uint64_t number, cudaStream_t other);

  void begin_gathering() { gathering_ = true; }
  bool gather(const KernelLaunch& launch);
  void submit_gathered();

  void note_reached(uint64_t number);
  void close();  // the stream has done all its work, and goes

 private:
  struct Recording {
    Event event;
    uint64_t through = 0;  // the last fence that it covers
  };

  const Recording& recording_for(uint64_t number);
  void advance(uint64_t number);
  void end_gathering();

  cudaStream_t stream_;
  std::atomic<uint64_t> issued_ = 0, reached_ = 0;
  std::mutex mutex_;
  std::list<Recording> recorded_, spare_;
  std::atomic<bool> gathering_ = false;
  std::optional<KernelChain> gathered_{std::in_place};  // its graphs go with the stream
  std::exception_ptr lost_work_;                        // no later fence is ever reached
};

}  // namespace cudaimage
