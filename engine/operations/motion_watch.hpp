#pragma once

#include <optional>

#include "kernels/motion/scene.hpp"

namespace cudaimage {

// Says when motion starts and ends in one camera's frames. One thread uses it at a time.
class MotionWatch {
 public:
  struct Frame {
    motion::Grid grid;
    const uint16_t* means;  // null for a damaged frame, which only lets time pass
    double seconds;
  };

  // The areas that move, in pixels. There are none unless is_active().
  std::vector<Rectangle> look(const Frame& frame, const motion::Scene::Settings& settings, double hold);

  bool is_active() const { return is_active_; }

 private:
  std::optional<motion::Scene> scene_;
  std::optional<double> last_frame_time_;
  double since_look_ = 0, since_motion_ = kNever;
  bool is_active_ = false;

  static constexpr double kNever = 1e30;
};

}  // namespace cudaimage
