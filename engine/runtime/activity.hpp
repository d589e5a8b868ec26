#pragma once

namespace cudaimage {

// Work on one of our threads, or for a caller. Once forks are guarded they wait for it, so that the child
// inherits no lock that is held. It must not wait for another thread's work.
class Activity {
 public:
  Activity();
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

  static void guard_forks();
  // Interrupts all activity, waits for it, and lets none begin: CUDA and the C++ runtime go next.
  static void end_all();

  static bool is_ending();
  // Whether a fork has waited for so long that the work should start afresh after it.
  static bool holds_up_a_fork();
};

}  // namespace cudaimage
