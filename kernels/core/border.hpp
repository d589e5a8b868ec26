#pragma once

#include "cudaimage/types.hpp"
#include "kernels/core/math.hpp"

namespace cudaimage {

// The sample that stands for `position` in a line of `length`, however far outside; -1 for a Zero border.
CUDAIMAGE_HOST_DEVICE int border_position(int position, int length, Border border) {
  if (position >= 0 && position < length) return position;
  if (border == Border::Zero) return -1;
  if (border == Border::Replicate || length == 1) return position < 0 ? 0 : length - 1;
  const int period = 2 * (length - 1);
  int folded = position < 0 ? -position : position;
  if (folded >= period) folded %= period;
  return folded < length ? folded : period - folded;
}

}  // namespace cudaimage
