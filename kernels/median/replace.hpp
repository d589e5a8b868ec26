// Which samples take their median, for both backends.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "kernels/median/job.hpp"

namespace cudaimage {

// Writes the output of a median that replaces only some samples.
struct ReplaceJob {
  MedianJob median;
  Replace replace;
  int threshold;
  // Specks are few, so for a small window their medians are found one by one. Otherwise the output holds all
  // medians by now.
  bool finds_medians;

  static constexpr int kMostFoundRadius = 1;

  // `above` and `below` are the samples there, or at an edge the opposite ones. They clear nearly all.
  CUDAIMAGE_HOST_DEVICE bool may_replace(int value, int above, int below) const {
    return replace == Replace::Outliers ||
           (std::abs(value - above) > threshold && std::abs(value - below) > threshold);
  }

  CUDAIMAGE_HOST_DEVICE bool is_outlier(int value, int middle) const {
    return std::abs(value - middle) > threshold;
  }

  template <class Sample>
  CUDAIMAGE_HOST_DEVICE int result(const MedianChannel& channel, int x, int y, int value) const {
    if (replace == Replace::Specks && !is_speck<Sample>(channel, x, y, value)) return value;
    const int middle = finds_medians ? find_median<Sample>(channel, x, y)
                                     : *reinterpret_cast<const Sample*>(channel.output.at(x, y));
    return replace == Replace::Specks || is_outlier(value, middle) ? middle : value;
  }

 private:
  template <class Sample>
  CUDAIMAGE_HOST_DEVICE bool is_speck(const MedianChannel& channel, int x, int y, int value) const {
    bool above_all = true, below_all = true;
    for (int row = std::max(y - 1, 0); row <= std::min(y + 1, channel.input.height - 1); ++row) {
      for (int column = std::max(x - 1, 0); column <= std::min(x + 1, channel.input.width - 1); ++column) {
        if (column == x && row == y) continue;
        const int difference = value - static_cast<int>(channel.read<Sample>(column, row));
        above_all &= difference > threshold;
        below_all &= -difference > threshold;
      }
    }
    return above_all != below_all;  // both hold for a sample without neighbours
  }

  // A window that is one sample thin is read three times, which keeps its median.
  template <class Sample>
  CUDAIMAGE_HOST_DEVICE int find_median(const MedianChannel& channel, int x, int y) const {
    const auto middle = [](int a, int b, int c) { return clamp(c, std::min(a, b), std::max(a, b)); };
    int greatest_least = 0, least_greatest = std::numeric_limits<int>::max(), middles[3];
    CUDAIMAGE_UNROLL
    for (int dy = -1; dy <= 1; ++dy) {
      const int row = border_position(y + dy * median.radius_y, channel.input.height, median.border);
      const auto at = [&](int dx) {
        const int column = border_position(x + dx * median.radius_x, channel.input.width, median.border);
        return static_cast<int>(channel.read<Sample>(column, row));
      };
      const int left = at(-1), centre = at(0), right = at(1);
      greatest_least = std::max(greatest_least, std::min(std::min(left, centre), right));
      least_greatest = std::min(least_greatest, std::max(std::max(left, centre), right));
      middles[dy + 1] = middle(left, centre, right);
    }
    return middle(greatest_least, least_greatest, middle(middles[0], middles[1], middles[2]));
  }
};

void replace_on_cpu(const ReplaceJob& job);
void launch_replace(const ReplaceJob& job, Stream& stream);

}  // namespace cudaimage
