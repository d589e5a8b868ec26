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

  // These two need the stream lock. Nothing cancels the alarm.
  void set(std::optional<Clock::time_point> time) {
    const std::lock_guard lock(mutex_);
    time_ = time;
    if (time && !thread_.joinable()) thread_ = std::jthread(std::bind_front(&Alarm::watch, this));
    changed_.notify_one();
  }
  bool is_due() {
    const std::lock_guard lock(mutex_);
    return time_ && Clock::now() >= *time_;
  }

  void stop() {
    thread_ = {};
    set(std::nullopt);
  }

 private:
  // Whoever stops us may hold the stream lock, so this never waits for it.
  void watch(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return time_.has_value(); }) && !stop.stop_requested()) {
      if (const Clock::time_point time = *time_, now = Clock::now();
          now < time || !GST_PAD_STREAM_TRYLOCK(pad_)) {
        changed_.wait_until(lock, stop, now < time ? time : now + std::chrono::milliseconds(1),
                            [&] { return time_ != time; });
        continue;
      }
      time_.reset();
      lock.unlock();
      ring_();
      GST_PAD_STREAM_UNLOCK(pad_);
      lock.lock();
    }
  }

  GstPad* pad_;
  std::function<void()> ring_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Clock::time_point> time_;
  std::jthread thread_;
};

}  // namespace cudaimage::plugin
