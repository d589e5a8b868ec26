#pragma once

namespace cudaimage::python {

// Work without the GIL. A fork waits for it, so that the child inherits no lock that is held. So does the end
// of Python, after which none begins, since CUDA and the C++ runtime go next. A thread has one at a time.
class Activity {
 public:
  Activity();
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

  // Once, when the module is loaded.
  static void guard_forks_and_exit();

  static bool is_python_ending();

  // Whether a fork has waited for so long that the work should start afresh after it.
  static bool holds_up_a_fork();
};

}  // namespace cudaimage::python
