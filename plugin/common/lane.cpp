#include "plugin/common/lane.hpp"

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

void Lane::wait() {
  // A sleeping event wakes us through an interrupt and the driver's own thread. One nap is cheaper, and as a
  // rule outlasts a camera frame's work.
  if (source_idles) {
    constexpr std::chrono::microseconds kNap{200};
    polled_.record(stream());
    std::this_thread::sleep_for(kNap);
    if (polled_.reached()) return;
  }
  done_.record(stream());
  done_.wait();
}

}  // namespace cudaimage::plugin
