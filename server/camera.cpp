#include "camera.hpp"

#include <condition_variable>
#include <stdexcept>

namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::seconds kRetryPause{1};

// Frames a second, renewed about once a second.
class RateMeter {
 public:
  double count_frame() {
    const Clock::time_point now = Clock::now();
    if (frames_++ == 0) start_ = now;
    const double seconds = std::chrono::duration<double>(now - start_).count();
    if (seconds >= 1) {
      rate_ = (frames_ - 1) / seconds;
      start_ = now;
      frames_ = 1;
    }
    return rate_;
  }

 private:
  Clock::time_point start_;
  int frames_ = 0;
  double rate_ = 0;
};

}  // namespace

Camera::Camera(CameraSettings settings, std::function<void()> on_change)
    : settings_(std::move(settings)),
      on_change_(std::move(on_change)),
      thread_([this](const std::stop_token& stop) { keep_connected(stop); }) {}

CameraState Camera::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Camera::keep_connected(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      stream(stop);
    } catch (const std::exception& error) {
      if (state().problem != error.what()) g_printerr("%s: %s\n", name().c_str(), error.what());
      update([&](CameraState& state) { state = {nullptr, state.frames, 0, state.backend, error.what()}; });
    }
    std::unique_lock lock(mutex_);
    std::condition_variable_any().wait_for(lock, stop, kRetryPause, [] { return false; });
  }
}

void Camera::stream(const std::stop_token& stop) {
  Pipeline pipeline(settings_);
  cuda_context_ = pipeline.cuda_context();
  const std::string backend = pipeline.backend();
  RateMeter meter;
  Clock::time_point last_frame = Clock::now();
  while (!stop.stop_requested()) {
    if (std::optional<std::string> frame = pipeline.next_frame()) {
      last_frame = Clock::now();
      const auto jpeg = std::make_shared<const std::string>(std::move(*frame));
      update([&](CameraState& state) { state = {jpeg, state.frames + 1, meter.count_frame(), backend, ""}; });
    } else if (Clock::now() - last_frame > settings_.timeout) {
      // A camera that loses power or its cable leaves the connection open, and no error ever comes.
      throw std::runtime_error("The camera is silent.");
    }
  }
}

void Camera::update(const std::function<void(CameraState&)>& change) {
  {
    const std::lock_guard lock(mutex_);
    change(state_);
  }
  on_change_();
}
