#pragma once

#include <deque>
#include <functional>
#include <memory>

namespace cudaimage {

// Lets only so many tasks run at once. The others wait, oldest first. The pool's lock guards it.
struct ThreadQuota {
  const size_t most_threads;
  size_t busy_threads = 0;
  std::deque<std::function<void()>> waiting{};
};

// Starts `task` on an idle thread of the process or else on a new one, so it may block. It must not throw.
// A thread ends when it has been idle for a second.
void run_async(std::function<void()> task, const std::shared_ptr<ThreadQuota>& quota = {});

bool is_pooled_thread();

int usable_cores();                                 // those that the process may run on
const std::shared_ptr<ThreadQuota>& spare_cores();  // all of them but the caller's

}  // namespace cudaimage
