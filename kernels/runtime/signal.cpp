#include "kernels/runtime/signal.hpp"

#include <thread>
#include <utility>

namespace cudaimage {

void Signal::count_down(const std::exception_ptr& failure) {
  std::unique_lock lock(mutex_);
  if (failure) failure_ = failure;
  if (--left_ > 0) return;
  const std::vector<std::function<void()>> due = std::exchange(next_, {});
  set_.notify_all();
  lock.unlock();
  for (const std::function<void()>& next : due) next();
}

void Signal::then(std::function<void()> next) {
  if (const std::lock_guard lock(mutex_); left_ > 0) return next_.push_back(std::move(next));
  next();
}

// A small picture takes less time than waking a thread does.
bool Signal::wait_for(std::chrono::nanoseconds time) {
  using namespace std::chrono_literals;
  if (left_ == 0) return true;
  const auto spun = std::chrono::steady_clock::now() + std::min<std::chrono::nanoseconds>(time, 300us);
  while (left_ > 0 && std::chrono::steady_clock::now() < spun) std::this_thread::yield();
  std::unique_lock lock(mutex_);
  return set_.wait_for(lock, std::min<std::chrono::nanoseconds>(time, 24h * 365),
                       [this] { return left_ == 0; });
}

void Signal::wait() {
  if (left_ > 0) {
    std::unique_lock lock(mutex_);
    set_.wait(lock, [this] { return left_ == 0; });
  }
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace cudaimage
