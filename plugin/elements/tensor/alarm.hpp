#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// Rings at a time, on a thread of its own and with a sink pad's stream lock: as if upstream had called.
// It rings until it is set anew.
class Alarm {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point kNever = Clock::time_point::max();

  Alarm(GstPad* pad, std::function<void()> ring) : pad_(pad), ring_(std::move(ring)) {}

  // These two need the stream lock.
  void set(Clock::time_point time) {
    const std::lock_guard lock(mutex_);
    time_ = time;
    if (time != kNever && !thread_.joinable()) thread_ = std::jthread(std::bind_front(&Alarm::watch, this));
    changed_.notify_one();
  }
  bool is_due() const { return time_.load() != kNever && Clock::now() >= time_.load(); }

  void stop() {
    thread_ = {};
    time_ = kNever;
  }

 private:
  // Whoever stops us may hold the stream lock, so this never waits for it.
  void watch(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (is_due() && GST_PAD_STREAM_TRYLOCK(pad_)) {
        if (is_due()) ring_();
        GST_PAD_STREAM_UNLOCK(pad_);
      }
      std::unique_lock lock(mutex_);
      const Clock::time_point time = time_, retry = Clock::now() + std::chrono::milliseconds(1);
      changed_.wait_until(lock, stop, is_due() ? retry : time, [&] { return time_.load() != time; });
    }
  }

  GstPad* pad_;
  std::function<void()> ring_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::atomic<Clock::time_point> time_ = kNever;
  std::jthread thread_;
};

}  // namespace cudaimage::plugin
