#pragma once

#include <stop_token>

#include "server/motion_log.hpp"
#include "server/pipeline.hpp"

namespace cudaimage::server {

// Made once, and shared by all viewers.
class Frame {
 public:
  explicit Frame(std::span<const uint8_t> jpeg);

  std::string_view part() const { return part_; }  // of a multipart stream with the boundary "frame"
  std::string_view jpeg() const { return part().substr(part_.size() - jpeg_size_ - 2, jpeg_size_); }

 private:
  std::string part_;
  size_t jpeg_size_;
};

struct CameraState {
  std::shared_ptr<const Frame> frame;  // the newest; null while the camera is away
  SharedSample whole;                  // the same, before the crop, the turn and the size
  uint64_t frames = 0;
  double frame_rate = 0;
  std::shared_ptr<const Making> making = std::make_shared<const Making>();  // of the last frame
  bool has_motion = false;
  std::string problem = "Connecting";
  bool gpu_failed = false;
};

// Keeps one camera running, with settings that never change. Any thread may use it.
class Camera {
 public:
  using Tap = std::function<void(GstSample* whole)>;

  Camera(CameraSettings settings, int gpu, MotionLog& motion_log)
      : settings(std::move(settings)), gpu(gpu), motion_log_(motion_log) {}

  // Until stop(). It needs a thread of its own, since starting or stopping a source can block.
  void run();

  // A camera that has refused the login is tried again at once.
  void note_reload();

  // No frame is given out after this call.
  void stop(const std::string& reason);
  bool is_stopped() const { return stop_.stop_requested(); }

  CameraState state() const;
  bool is_away() const;

  // Returns early when the camera has made more than `frames`, or is away.
  CameraState wait_for_more_than(uint64_t frames, Clock::duration longest) const;

  // While it lives, a streaming thread calls it with each frame. It must not wait.
  void set_tap(std::weak_ptr<const Tap> tap);

  const CameraSettings settings;
  const int gpu;
  Counters counters;
  std::mutex snapshot_mutex;  // one is made at a time

 private:
  Clock::duration pause_after_refusal();
  void show(std::span<const uint8_t> jpeg, const SharedSample& whole, std::shared_ptr<const Making> making);
  void set_motion(bool is_active);  // this and the next need the lock
  void clear_frame(const std::string& problem, bool gpu_failed);
  bool go_away(const std::string& problem, bool gpu_failed);

  MotionLog& motion_log_;
  std::weak_ptr<const Tap> tap_;
  std::stop_source stop_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  CameraState state_;
  std::atomic<uint64_t> reloads_ = 0;
  size_t refusals_ = 0;  // of the login, since the last frame
  Clock::time_point meter_start_;
  uint64_t frames_at_meter_start_ = 0;
};

}  // namespace cudaimage::server
