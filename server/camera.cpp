#include "server/camera.hpp"

#include <utility>

namespace cudaimage::server {

using namespace std::chrono_literals;

Frame::Frame(std::span<const uint8_t> jpeg)
    : part_("--frame\r\nContent-Type: image/jpeg\r\nContent-Length: " + std::to_string(jpeg.size()) +
            "\r\n\r\n"),
      jpeg_size_(jpeg.size()) {
  part_.reserve(part_.size() + jpeg.size() + 2);
  part_.append(reinterpret_cast<const char*>(jpeg.data()), jpeg.size()).append("\r\n");
}

// Cameras lock a client out after about five wrong logins.
Clock::duration Camera::pause_after_refusal() {
  constexpr std::array kPauses = {5s, 25s, 600s};
  return kPauses[std::min(refusals_++, kPauses.size() - 1)];
}

void Camera::run() {
  const Pipeline::Receiver receiver{std::bind_front(&Camera::show, this), [this](bool is_active) {
                                      const std::lock_guard lock(mutex_);
                                      if (!is_stopped()) set_motion(is_active);
                                    }};
  for (bool may_use_nvdec = true; !is_stopped();) {
    const uint64_t frames = state().frames, reloads = reloads_;
    Clock::duration pause = 1s;
    bool was_refused = false;
    try {
      Pipeline(settings, gpu, may_use_nvdec, counters, receiver).run(stop_.get_token());
    } catch (const std::exception& error) {
      may_use_nvdec = dynamic_cast<const NvdecFailure*>(&error) == nullptr;
      was_refused = dynamic_cast<const LoginRefused*>(&error) != nullptr;
      if (go_away(error.what(), dynamic_cast<const GpuFailure*>(&error) != nullptr))
        log_line(settings.id + ": " + error.what());
    }
    if (state().frames > frames) refusals_ = 0;
    if (was_refused) pause = pause_after_refusal();
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, pause, [&] { return is_stopped() || (was_refused && reloads_ != reloads); });
    if (!is_stopped()) ++counters.reconnections;
  }
}

void Camera::note_reload() {
  const std::lock_guard lock(mutex_);
  ++reloads_;
  changed_.notify_all();
}

void Camera::stop(const std::string& reason) {
  stop_.request_stop();
  const std::lock_guard lock(mutex_);
  clear_frame(reason, false);
}

void Camera::set_tap(std::weak_ptr<const Tap> tap) {
  const std::lock_guard lock(mutex_);
  tap_ = std::move(tap);
}

void Camera::set_motion(bool is_active) {
  if (std::exchange(state_.has_motion, is_active) == is_active) return;
  counters.motion_events += is_active;
  motion_log_.add(settings.id, is_active);
}

void Camera::clear_frame(const std::string& problem, bool gpu_failed) {
  set_motion(false);
  state_ = {nullptr, nullptr, state_.frames, 0, state_.making, false, problem, gpu_failed};
  changed_.notify_all();
}

CameraState Camera::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

bool Camera::is_away() const {
  const std::lock_guard lock(mutex_);
  return !state_.frame;
}

CameraState Camera::wait_for_more_than(uint64_t frames, Clock::duration longest) const {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, longest, [&] { return state_.frames > frames || !state_.frame; });
  return state_;
}

void Camera::show(std::span<const uint8_t> jpeg, const SharedSample& whole,
                  std::shared_ptr<const Making> making) {
  auto frame = std::make_shared<const Frame>(jpeg);
  const Clock::time_point now = Clock::now();
  std::unique_lock lock(mutex_);
  if (is_stopped()) return;
  const bool was_away = !state_.frame;
  const bool had_failed = was_away && counters.reconnections > 0;
  const uint64_t frames = state_.frames + 1;
  double rate = state_.frame_rate;
  if (was_away || now - meter_start_ >= 1s) {
    if (!was_away) rate = (frames - frames_at_meter_start_) / Seconds(now - meter_start_).count();
    meter_start_ = now;
    frames_at_meter_start_ = frames;
  }
  const CameraState released_after_unlocking = std::exchange(
      state_, {std::move(frame), whole, frames, rate, std::move(making), state_.has_motion, ""});
  const std::shared_ptr<const Tap> tap = tap_.lock();
  lock.unlock();
  changed_.notify_all();
  if (tap) (*tap)(whole.get());
  if (had_failed) log_line(settings.id + ": The camera is back.");
}

// True if the problem is a new one.
bool Camera::go_away(const std::string& problem, bool gpu_failed) {
  const std::lock_guard lock(mutex_);
  if (is_stopped() || state_.problem == valid_utf8(problem)) return false;
  clear_frame(valid_utf8(problem), gpu_failed);
  return true;
}

}  // namespace cudaimage::server
