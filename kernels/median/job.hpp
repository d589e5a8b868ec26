// One call of median(), as its methods see it.
#pragma once

#include "kernels/median/median.hpp"

namespace cudaimage {

struct MedianChannel {
  ComponentView input, output;
  int black;

  // For coordinates from border_position().
  template <class Sample>
  CUDAIMAGE_HOST_DEVICE uint32_t read(int x, int y) const {
    return x < 0 || y < 0 ? black : *reinterpret_cast<const Sample*>(input.at(x, y));
  }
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

// A tile of a grid over `whole`, cut to its size: to no width or height, or less, if it lies outside.
template <class Sized>
CUDAIMAGE_HOST_DEVICE Rectangle tile_area(const Sized& whole, unsigned column, unsigned row, int width,
                                          int height) {
  const int x = static_cast<int>(column) * width;
  const int y = static_cast<int>(row) * height;
  return {x, y, whole.width - x < width ? whole.width - x : width,
          whole.height - y < height ? whole.height - y : height};
}

void median_on_cpu(const MedianJob& job);

// The GPU's methods, from small windows to large.
inline constexpr int kMaxCudaNetworkRadius = 5;
bool suits_3x3_kernel(const MedianJob& job, const ImageView& input, const ImageView& output);
void launch_3x3_median(const MedianJob& job, const ImageView& input, const ImageView& output, Stream& stream);
void launch_network_median(const MedianJob& job, Stream& stream);
void launch_histogram_median(const MedianJob& job, Stream& stream);   // 8 bits
void launch_rank_median(const MedianJob& job, Workspace& workspace);  // 16 bits, one channel

}  // namespace cudaimage
