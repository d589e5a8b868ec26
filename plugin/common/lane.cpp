#include "plugin/common/lane.hpp"

#include <chrono>
#include <thread>

namespace cudaimage::plugin {

void Lane::wait() {
  // A sleeping event wakes us through an interrupt and the driver's own thread. One nap is cheaper, and as a
  // rule outlasts a camera frame's work.
  if (source_idles) {
    constexpr std::chrono::microseconds kNap{200};
    polled.record(stream());
    std::this_thread::sleep_for(kNap);
    if (polled.reached()) return;
  }
  done.record(stream());
  done.wait();
}

}  // namespace cudaimage::plugin
