// What is known of each cell of a picture, and the CPU's loops over all of them.
#pragma once

#include <vector>

#include "kernels/motion/brightness.hpp"

namespace cudaimage::motion {

// Levels run from 0 to 255, and times are seconds.

// Of a change of light, since no camera's response is a straight line.
inline constexpr float kLightTolerance = 0.3;
// The most that a cell is taken to have, unless the whole picture has more.
inline constexpr float kUsualNoise = 3;
inline constexpr float kLongAgo = 1000;

inline float square(float value) { return value * value; }

struct Light {
  float gain = 1, offset = 0;
  float noise = 0;            // the standard deviation of what they leave unexplained
  bool is_unrelated = false;  // they explain little of the picture
};

struct Cells {
  using Values = std::vector<float>;

  std::vector<uint8_t> marks;  // the cells that differ from the background, or did so before

  Values counts;  // 0 where it is ignored, else 1
  Values level, background, variance;
  Values limit;                // a larger difference is no noise
  Values now, before;          // differences from the background: this frame's, and the last pattern
  Values anchor, steady_time;  // the level since which a cell has not changed, and for how long
  Values drift;                // what the light has done to the background of late
  Values time_since_motion;

  // Lights the background anew, and marks the cells that differ from it.
  void compare(const Light& light, float noise, double sensitivity);
  void learn(float elapsed, int frames);
};

// Adds a row of samples to the sums of their columns, from which the cells' levels come.
void add_row(const ComponentView& view, Depth depth, int y, unsigned weight, unsigned* columns);

}  // namespace cudaimage::motion
