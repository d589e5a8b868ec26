#pragma once

#include <condition_variable>
#include <functional>
#include <optional>
#include <thread>

#include "plugin/gst/references.hpp"

namespace cudaimage::plugin {

// Rings at a time, on a thread of its own and with a sink pad's stream lock: as if upstream had called.
class Alarm {
 public:
  using Clock = std::chrono::steady_clock;

  Alarm(GstPad* pad, std::function<void()> ring) : pad_(pad), ring_(std::move(ring)) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm() { stop(); }

  // These two need the stream lock. Nothing cancels the alarm.
  void set(std::optional<Clock::time_point> time) {
    const std::lock_guard lock(mutex_);
    time_ = time;
    if (!time) return;
    if (!thread_.joinable()) thread_ = std::thread([this] { watch(); });
    changed_.notify_one();
  }
  bool is_due() {
    const std::lock_guard lock(mutex_);
    return time_ && Clock::now() >= *time_;
  }

  void stop() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_one();
    lock.unlock();
    if (thread_.joinable()) thread_.join();
    lock.lock();
    stopping_ = false;
    time_.reset();
  }

 private:
  // Whoever stops us may hold the stream lock, so this never waits for it.
  void watch() {
    for (std::unique_lock lock(mutex_); !stopping_;) {
      if (!time_) {
        changed_.wait(lock);
      } else if (const Clock::time_point time = *time_; Clock::now() < time) {
        changed_.wait_until(lock, time);
      } else if (!GST_PAD_STREAM_TRYLOCK(pad_)) {
        changed_.wait_for(lock, std::chrono::milliseconds(1));
      } else {
        time_.reset();
        lock.unlock();
        ring_();
        GST_PAD_STREAM_UNLOCK(pad_);
        lock.lock();
      }
    }
  }

  GstPad* pad_;
  std::function<void()> ring_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Clock::time_point> time_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace cudaimage::plugin
