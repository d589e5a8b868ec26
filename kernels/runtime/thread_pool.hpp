#pragma once

#include <pthread.h>

#include <deque>
#include <functional>
#include <memory>

#include "kernels/runtime/cores.hpp"

namespace cudaimage {

// The process's one T. It is never destroyed, since a pipeline may still run at exit. The child of a fork
// gets a new one, since it has none of its parent's threads.
template <class T>
T& per_process() {
  static T* current = new T;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { current = new T; });
  return *current;
}

// Lets only so many tasks run at once. The others wait, oldest first. The pool's lock guards it.
struct ThreadQuota {
  const size_t most_threads;
  size_t busy_threads = 0;
  std::deque<std::function<void()>> waiting{};
};

// Starts `task` on an idle thread of the process or else on a new one, so it may block. It must not throw.
// A thread ends when it has been idle for a second.
void run_async(std::function<void()> task, const std::shared_ptr<ThreadQuota>& quota = {});

inline thread_local bool is_pooled_thread = false;

const std::shared_ptr<ThreadQuota>& spare_cores();  // the usable ones but the caller's

}  // namespace cudaimage
