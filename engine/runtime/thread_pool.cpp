#include "engine/runtime/thread_pool.hpp"

#include <pthread.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace cudaimage {
namespace {

struct Worker {
  std::function<void()> task;
  std::condition_variable called{};
};

struct Pool {
  std::mutex mutex;
  std::vector<Worker*> idle;  // the last one has the warmest caches
};

// Never destroyed, since a pipeline may still run when the process exits. A fork's child has none of its
// threads.
Pool& pool() {
  static Pool* current = new Pool;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
  return *current;
}

void work(std::function<void()> first) {
  pthread_setname_np(pthread_self(), "cudaimage");
  Pool& own = pool();
  for (Worker self{std::move(first)}; self.task;) {
    std::exchange(self.task, {})();
    std::unique_lock lock(own.mutex);
    own.idle.push_back(&self);
    if (!self.called.wait_for(lock, std::chrono::seconds(1), [&] { return bool(self.task); }))
      std::erase(own.idle, &self);
  }
}

}  // namespace

void run_async(std::function<void()> task) {
  Pool& own = pool();
  if (const std::lock_guard lock(own.mutex); !own.idle.empty()) {
    own.idle.back()->task = std::move(task);
    own.idle.back()->called.notify_one();
    return own.idle.pop_back();
  }
  std::thread(work, std::move(task)).detach();
}

}  // namespace cudaimage
