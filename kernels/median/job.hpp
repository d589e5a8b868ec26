// One call of median(), as its methods see it.
#pragma once

#include "kernels/median/median.hpp"

namespace cudaimage {

struct MedianChannel {
  ComponentView input, output;
  int black;
};

struct MedianJob {
  MedianChannel channels[kMaxComponents];  // the first is the largest
  int channel_count;
  int sample_bytes;
  int radius_x, radius_y;
  Border border;

  CUDAIMAGE_HOST_DEVICE int window_width() const { return 2 * radius_x + 1; }
  CUDAIMAGE_HOST_DEVICE int window_height() const { return 2 * radius_y + 1; }

  // How many samples of a sorted window come before its median.
  CUDAIMAGE_HOST_DEVICE int median_rank() const { return window_width() * window_height() / 2; }
};

void median_on_cpu(const MedianJob& job);

}  // namespace cudaimage
