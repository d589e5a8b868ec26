#include "kernels/runtime/thread_pool.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace cudaimage {
namespace {

struct Worker {
  std::function<void()> task;
  std::shared_ptr<ThreadQuota> quota;
  std::condition_variable called{};
};

struct Pool {
  std::mutex mutex;
  std::deque<std::shared_ptr<Worker>> idle;  // the last one has the warmest caches
  std::shared_ptr<ThreadQuota> spare_cores =
      std::make_shared<ThreadQuota>(ThreadQuota{usable_cores() - size_t{1}});
};

void work(std::function<void()> first, std::shared_ptr<ThreadQuota> quota) {
  pthread_setname_np(pthread_self(), "cudaimage");
  is_pooled_thread = true;
  Pool& own = per_process<Pool>();
  const auto self = std::make_shared<Worker>();
  self->quota = std::move(quota);
  for (self->task = std::move(first); self->task;) {
    std::exchange(self->task, {})();
    std::unique_lock lock(own.mutex);
    if (self->quota && !self->quota->waiting.empty()) {
      self->task = std::move(self->quota->waiting.front());
      self->quota->waiting.pop_front();
      continue;
    }
    if (self->quota) --self->quota->busy_threads;
    own.idle.push_back(self);
    if (!self->called.wait_for(lock, std::chrono::seconds(1), [&] { return bool(self->task); }))
      std::erase(own.idle, self);
  }
}

}  // namespace

void run_async(std::function<void()> task, const std::shared_ptr<ThreadQuota>& quota) {
  Pool& own = per_process<Pool>();
  std::unique_lock lock(own.mutex);
  if (quota && quota->busy_threads == quota->most_threads) return quota->waiting.push_back(std::move(task));
  if (own.idle.empty()) {
    if (!quota) lock.unlock();  // a quota must count the thread before it ends, and only if it starts
    std::thread(work, std::move(task), quota).detach();
    if (quota) ++quota->busy_threads;
    return;
  }
  const std::shared_ptr<Worker> worker = std::move(own.idle.back());
  own.idle.pop_back();
  worker->task = std::move(task);
  worker->quota = quota;
  if (quota) ++quota->busy_threads;
  lock.unlock();  // every pipeline needs this lock, and waking a thread takes microseconds
  worker->called.notify_one();
}

const std::shared_ptr<ThreadQuota>& spare_cores() { return per_process<Pool>().spare_cores; }

}  // namespace cudaimage
