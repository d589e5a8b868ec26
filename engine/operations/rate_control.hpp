// `bitrate` and `max-frame-bytes`.
//
// Frames start at the quality that suited the last one delivered, long before the sizes of those in flight
// are known. Each is judged in its turn, and encoded again only if its size will not do.
#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include <string>

#include "engine/operations/quality_search.hpp"

namespace cudaimage {

struct SizeLimits {
  int kilobits_a_second = 0, frame_bytes = 0;  // 0 is no limit

  bool any() const { return kilobits_a_second > 0 || frame_bytes > 0; }
};

// The last two seconds of a stream. All is in seconds: a frame costs the time that it takes at the bitrate.
class RateWindow {
 public:
  static constexpr double kSeconds = 2;

  // Each frame is added, and then paid for. `stated_interval` is 0 if it is unknown.
  void add_frame(std::optional<double> time, double stated_interval);
  void pay(double cost);

  double interval() const { return interval_; }
  size_t frame_count() const { return frames_.size(); }
  double spent() const { return spent_; }
  double frames_within(double seconds) const;  // at most, from this one on

  // What this frame may cost so that the two seconds from the start of a burst last for all that are to come.
  double share_after_burst() const;

 private:
  struct Frame {
    double clock, interval, cost;
  };

  struct Burst {
    double clock, spent;  // since then
  };

  double without_stalls(double step);
  void assume_interval(double interval);

  std::deque<Frame> frames_;
  std::vector<Burst> bursts_;
  std::optional<double> last_time_, last_step_;
  double clock_ = 0;  // follows the timestamps, but never stands still or goes back
  double stall_ = 0;  // what a burst has not made up of the last one
  bool follows_stall_ = false;
  double stated_interval_ = 0, interval_ = 1.0 / 30;
  double spent_ = 0, intervals_ = 0;  // sums over the frames
};

class RateControl {
 public:
  struct Frame {
    SizeLimits limits;
    int best_quality;
    std::optional<double> time;  // in seconds
    double stated_interval;      // 0 if it is unknown
    bool had_suggestion;
  };

  struct Verdict {
    Trial trial;
    bool fits;
  };

  static std::string why_dropped(const SizeLimits& limits, const Trial& trial);

  // The quality to start a frame at. Any thread may ask.
  std::optional<int> suggestion() const;

  // For one frame at a time, in order. One that does not fit is to be dropped.
  Verdict settle(const Frame& frame, Trial first, const EncodeAgain& encode);

  void reset();

 private:
  Verdict follow_bitrate(const Frame& frame, Trial first, const EncodeAgain& encode);
  double budget() const;
  double reaction_seconds() const;
  double usual_spread() const;
  double wanted_cost() const;
  void steer(const Trial& trial, bool was_searched, double bytes_a_second);

  std::atomic<int> suggestion_ = 0;
  RateWindow window_;
  double debt_ = 0;        // what the frames have cost beyond their budgets, in seconds
  double complexity_ = 0;  // their recent size, over typical_size()
  double unrest_ = 0;      // the mean step in its logarithm from frame to frame
  double last_complexity_ = 0, frames_since_cut_ = 0;
};

}  // namespace cudaimage
