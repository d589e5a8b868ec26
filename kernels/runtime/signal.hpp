#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace cudaimage {

// Says that some tasks have got far enough for their results to be used.
class Signal {
 public:
  explicit Signal(size_t tasks = 1) : left_(tasks) {}

  bool is_set() const { return left_ == 0; }
  void count_down(const std::exception_ptr& failure = nullptr);
  void then(std::function<void()> next);         // runs on the thread that sets the signal, or at once
  bool wait_for(std::chrono::nanoseconds time);  // spins at first
  void wait();                                   // throws a task's failure

 private:
  std::atomic<size_t> left_;
  std::mutex mutex_;
  std::condition_variable set_;
  std::exception_ptr failure_;
  std::vector<std::function<void()>> next_;
};

using SignalPtr = std::shared_ptr<Signal>;

}  // namespace cudaimage
