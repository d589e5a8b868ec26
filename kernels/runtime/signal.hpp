#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace cudaimage {

// Says that some tasks have got far enough for their results to be used.
class Signal {
 public:
  explicit Signal(size_t tasks = 1) : left_(tasks) {}

  bool is_set() const { return left_ == 0; }

  void count_down(const std::exception_ptr& failure = nullptr) {
    std::unique_lock lock(mutex_);
    if (failure) failure_ = failure;
    if (--left_ > 0) return;
    const std::vector<std::function<void()>> due = std::move(next_);
    set_.notify_all();
    lock.unlock();
    for (const std::function<void()>& next : due) next();
  }

  // It runs on the thread that sets the signal, or at once.
  void then(std::function<void()> next) {
    if (const std::lock_guard lock(mutex_); !is_set()) return next_.push_back(std::move(next));
    next();
  }

  // It spins at first, since a small picture takes less time than waking a thread does.
  bool wait_for(std::chrono::nanoseconds time) {
    constexpr std::chrono::nanoseconds kSpin = std::chrono::microseconds(300),
                                       kLongest = std::chrono::years(1);
    if (is_set()) return true;
    const auto spun = std::chrono::steady_clock::now() + std::min(time, kSpin);
    while (!is_set() && std::chrono::steady_clock::now() < spun) std::this_thread::yield();
    std::unique_lock lock(mutex_);
    return set_.wait_for(lock, std::min(time, kLongest), [this] { return is_set(); });
  }

  // Throws a task's failure.
  void wait() {
    if (!is_set()) {
      std::unique_lock lock(mutex_);
      set_.wait(lock, [this] { return is_set(); });
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::atomic<size_t> left_;
  std::mutex mutex_;
  std::condition_variable set_;
  std::exception_ptr failure_;
  std::vector<std::function<void()>> next_;
};

using SignalPtr = std::shared_ptr<Signal>;

}  // namespace cudaimage
