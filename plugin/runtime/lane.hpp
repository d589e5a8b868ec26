#pragma once

#include <chrono>

#include "kernels/runtime/workspace.hpp"
#include "plugin/runtime/device.hpp"
#include "plugin/runtime/recycler.hpp"
#include "plugin/runtime/stats.hpp"

namespace cudaimage::plugin {

// A point in a lane's work, which other lanes can wait for. Null stands for work that is done.
using Mark = std::shared_ptr<const Event>;

// Where one frame at a time is worked on. A filter has one lane, a codec one for each frame in flight.
// Use it inside a Device::Scope.
class Lane {
 public:
  Lane(const Device& where, std::shared_ptr<Stats> counters);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  Stream& stream() { return workspace.stream(); }

  // After the work that has been queued so far.
  Mark mark();
  // Later work starts after `mark`. The host does not wait.
  void follow(const Mark& mark);
  // Sleeps until the stream has done its work.
  void wait();

  Device device;
  std::shared_ptr<Stats> stats;
  Workspace workspace;
  bool source_idles = false;  // a little delay costs this frame's source nothing

 private:
  static constexpr std::chrono::microseconds kShortestNap{50}, kLongestNap{800};

  bool done_after_a_nap();

  Recycler<Event> marks_;
  Event polled_, done_;
  std::chrono::microseconds nap_ = kShortestNap;
};

}  // namespace cudaimage::plugin
