#pragma once

#include <deque>

#include "plugin/runtime/stream_lease.hpp"

namespace cudaimage::plugin {

// Bounds the work that a filter has left on the GPU, so that a leaky queue in front of it drops frames and a
// stop is quick. Effort is counted in what one tap of the bilateral filter costs for one sample.
class Backlog {
 public:
  void wait_for_room(Waiting waiting) {
    constexpr double kMostEffort = 1e10;  // about 2 ms of an H100's time
    constexpr size_t kMostFrames = 16;
    if (!frames_.empty()) frames_.back().work->end().submit();  // the next element may have dropped it
    while (!frames_.empty() && (frames_.front().work->end().known_reached() ||
                                frames_.size() >= kMostFrames || effort_ > kMostEffort)) {
      frames_.front().work->wait(waiting);
      effort_ -= frames_.front().effort;
      frames_.pop_front();
    }
  }

  void add(std::shared_ptr<PendingWork> work, double effort) {
    frames_.push_back({std::move(work), effort});
    effort_ += effort;
  }

 private:
  struct Frame {
    std::shared_ptr<PendingWork> work;
    double effort;
  };

  std::deque<Frame> frames_;
  double effort_ = 0;
};

}  // namespace cudaimage::plugin
