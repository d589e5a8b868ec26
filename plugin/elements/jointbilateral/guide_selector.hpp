#pragma once

#include <atomic>
#include <deque>

#include "plugin/elements/jointbilateral/inlet.hpp"

namespace cudaimage::plugin {

// Finds each map's guide: the latest that starts at or before it, or the first. Without timestamps, the next.
// In a loop, guides of its own lap come first, since the laps of a demuxer may overlap in time.
// All but flush() belongs to the aggregator's output thread.
class GuideSelector {
 public:
  explicit GuideSelector(Inlet& inlet) : inlet_(inlet) {}

  // The guide for `map`, or null while a better one may still come; ask again then.
  // After the map's `deadline`, the best so far will do. Throws if the guide has ended without a frame.
  const TimedFrame* select(const TimedFrame& map, bool deadline);

  // The newest frame that has left the pad; null before the first.
  const TimedFrame* newest() const;

  // Takes the pad's next frame, so that a live source need not wait for a slow map. A few are kept for maps
  // that come late. Returns whether there was one.
  bool set_aside();

  // Replaces pooled buffers by copies.
  void release_pools();

  // The frames so far belong to another time. The last still serves if the guide ends before a new one.
  void flush() { flushed_ = true; }

  void reset();

 private:
  enum class Step { Settled, GoOn };

  void apply_flush();
  Step consider(TimedFrame& next, const TimedFrame& map);
  void take(TimedFrame& next);
  void drop_next();

  Inlet& inlet_;
  std::optional<TimedFrame> current_;
  bool current_is_stale_ = false;  // from before a flush
  bool taken_for_this_map_ = false;
  std::deque<TimedFrame> aside_;
  std::atomic<bool> flushed_ = false;
};

}  // namespace cudaimage::plugin
