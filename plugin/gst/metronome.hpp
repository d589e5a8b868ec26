#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

namespace cudaimage::plugin {

// Picks one frame for each period. Times are nanoseconds.
class Metronome {
 public:
  int64_t period() const { return period_; }

  void set_period(int64_t period) {
    if (due_) *due_ += period - period_;
    period_ = period;
  }

  // The frame nearest to each tick is taken, so jitter does not decide between two that are a frame apart.
  bool is_due(int64_t time) {
    const int64_t spacing = std::clamp<int64_t>(time - std::exchange(last_time_, time), 0, period_);
    const bool after_jump = !due_ || time - *due_ > period_ / 2 || (*due_ - time) / 2 > period_;
    if (!after_jump && *due_ - time > spacing / 2) return false;
    due_ = (after_jump ? time : *due_) + period_;
    return true;
  }

  // The next frame does not follow from the last.
  void restart() { due_.reset(); }

 private:
  int64_t period_ = 0, last_time_ = 0;
  std::optional<int64_t> due_;
};

}  // namespace cudaimage::plugin
