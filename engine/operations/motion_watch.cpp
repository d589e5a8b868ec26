#include "engine/operations/motion_watch.hpp"

#include <utility>

namespace cudaimage {

// One frame's finding may be a glitch, such as a lamp that came on while the frame was exposed. So it takes a
// second one, unless frames are so far apart that a passer-by may give no more.
std::vector<Rectangle> MotionWatch::look(const Frame& frame, const motion::Scene::Settings& settings,
                                         double hold) {
  constexpr double kConfirmationTime = 1.5, kSparseFrames = 0.3, kUsualInterval = 1.0 / 30;
  constexpr double kRoundingError = 1e-6;
  const double step = frame.seconds - std::exchange(last_frame_time_, frame.seconds).value_or(frame.seconds);
  const double elapsed = step >= 0 ? step : kUsualInterval;
  since_look_ += elapsed;
  since_motion_ += elapsed;
  motion::Scene::Findings findings;
  if (frame.means) {
    if (!scene_ || scene_->grid() != frame.grid) scene_.emplace(frame.grid);
    findings = scene_->look(frame.means, std::exchange(since_look_, 0), settings);
  }
  if (findings.moves) {
    is_active_ |= since_motion_ <= kConfirmationTime || elapsed >= kSparseFrames;
    since_motion_ = 0;
  } else if (since_motion_ + kRoundingError >= hold) {
    is_active_ = false;
  }
  return is_active_ ? std::move(findings.areas) : std::vector<Rectangle>();
}

}  // namespace cudaimage
