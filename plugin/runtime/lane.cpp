#include "plugin/runtime/lane.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace cudaimage::plugin {

Lane::Lane(const Device& where, std::shared_ptr<Stats> counters)
    : device(where),
      stats(std::move(counters)),
      workspace(where.backend()),
      marks_(sizeof(Event),
             [where](size_t) { return where.make<Event>(Backend::Cuda, Event::HostWait::Spin); }),
      polled_(where.backend(), Event::HostWait::Spin),
      done_(where.backend(), Event::HostWait::Sleep) {}

Mark Lane::mark() {
  if (!stream().on_gpu()) return nullptr;
  std::shared_ptr<Event> event = marks_.take();
  event->record(stream());
  return event;
}

void Lane::follow(const Mark& mark) {
  if (mark) mark->hold_back(stream());
}

// A sleeping event wakes us through an interrupt and the driver's own thread. A nap is cheaper, the more so
// the shorter it is, so it is kept just long enough for this GPU's work on a frame.
bool Lane::done_after_a_nap() {
  polled_.record(stream());
  std::this_thread::sleep_for(nap_);
  const bool done = polled_.reached();
  nap_ = std::clamp(done ? nap_ * 31 / 32 : nap_ * 2, kShortestNap, kLongestNap);
  return done;
}

void Lane::wait() {
  if (source_idles && done_after_a_nap()) return;
  done_.record(stream());
  done_.wait();
}

}  // namespace cudaimage::plugin
