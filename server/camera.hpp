#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include "pipeline.hpp"

struct CameraState {
  std::shared_ptr<const std::string> jpeg;  // the newest frame; null while the camera is away
  uint64_t frames = 0;
  double frame_rate = 0;
  std::string backend;
  std::string problem = "Connecting";
};

// Keeps one camera running. It has a thread of its own, since starting or stopping a source can block.
class Camera {
 public:
  // That thread calls `on_change` after each frame and each failure.
  Camera(CameraSettings settings, std::function<void()> on_change);

  const std::string& name() const { return settings_.name; }
  CameraState state() const;

 private:
  void keep_connected(const std::stop_token& stop);
  void stream(const std::stop_token& stop);
  void update(const std::function<void(CameraState&)>& change);

  const CameraSettings settings_;
  const std::function<void()> on_change_;
  std::shared_ptr<GstContext> cuda_context_;  // held between connections, since a new one is slow to make
  mutable std::mutex mutex_;
  CameraState state_;
  std::jthread thread_;  // last, so that it ends before the rest goes
};
