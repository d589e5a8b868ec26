// Tells motion from noise and from changes of light, by the brightness of a picture's cells.
//
// Each frame is compared with a background, which first follows any change of the whole picture's gain and
// black level. Cells that differ by more than their noise form patches. A lamp scales a patch's pattern of
// differences and leaves its shape alone, and a drifting shadow changes it smoothly. So a patch moves only
// where its pattern has changed shape, at a sharp edge.
#pragma once

#include "kernels/motion/cells.hpp"
#include "kernels/motion/patches.hpp"

namespace cudaimage::motion {

class Scene {
 public:
  struct Settings {
    double sensitivity, min_size;
    std::span<const Rectangle> ignored;  // in pixels
  };

  struct Findings {
    bool moves = false;
    std::vector<Rectangle> areas{};  // in pixels; also of what moved a moment ago
  };

  explicit Scene(const Grid& grid) : grid_(grid) {}

  const Grid& grid() const { return grid_; }

  // `elapsed` is the seconds since the last frame.
  Findings look(const uint16_t* means, double elapsed, const Settings& settings);

 private:
  struct Bounds;
  struct Patch;

  void ignore(std::span<const Rectangle> areas);
  void start_afresh();
  float most_noise() const;
  Light fit_light() const;
  Patch measure(std::span<const Run> runs) const;
  void find_edges(Patch& patch, float now_share, float before_share) const;
  Findings judge(double min_size);

  Grid grid_;
  int frames_ = 0;
  bool was_unrelated_ = false;
  std::vector<Rectangle> ignored_;
  Patches patches_;
  std::vector<std::span<const Run>> renewed_;  // the patches whose pattern is kept for the next frames
  Cells cells_;
};

}  // namespace cudaimage::motion
