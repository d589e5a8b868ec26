#pragma once

#include <span>

#include "cudaimage/options.hpp"

namespace cudaimage {

// The squares of a grid that share some area with a polygon, as rectangles that do not overlap. The corners
// count squares too. Where edges cross, inside is what they wind around.
std::vector<Rectangle> squares_touched(std::span<const Corner> corners);

}  // namespace cudaimage
