// Beside a sharp edge, as in text, every frequency holds detail, so the spectrum keeps its noise. A small
// bilateral filter takes over there, for the samples that have neighbours like themselves.
#pragma once

#include "kernels/denoise/dct.hpp"

namespace cudaimage::denoising {

class EdgeFilter {
 public:
  // `window` has a cell in its middle, and `noise` is the energy in one of its samples.
  CUDAIMAGE_HOST_DEVICE EdgeFilter(const Block& window, float noise) {
    constexpr float kRangeInSigmas = 5.0F;
    range_ = kRangeInSigmas * square_root(noise);
    const float scale = reciprocal(range_);
    window_ = Block::of([&](int y) { return window.rows[y] * scale; });
  }

  // Moves another estimate of the cell towards this filter's, by `share` at most.
  CUDAIMAGE_HOST_DEVICE Patch<kCell> blend_into(const Patch<kCell>& other, float share) const {
    return Patch<kCell>::of([&](int y) {
      Sums sums{at<0>(y, 0)};
      add_column<-2>(sums, y);
      add_column<-1>(sums, y);
      add_column<0>(sums, y);
      add_column<1>(sums, y);
      add_column<2>(sums, y);
      const Row<kCell> own = (sums.centre + sums.differences * reciprocals(sums.weights + 1.0F)) * range_;
      constexpr float kManyAlike = 9;
      const Row<kCell> trust = clamped(sums.weights * (1 / kManyAlike), 1);
      return other.rows[y] + (own - other.rows[y]) * (trust * share);
    });
  }

 private:
  static constexpr int kReach = 2;

  struct Sums {
    Row<kCell> centre, weights{}, differences{};
  };

  template <int kRight>
  CUDAIMAGE_HOST_DEVICE Row<kCell> at(int y, int down) const {
    constexpr int kFirst = kReach + kRight;
    const Row<kBlock> row = window_.rows[kReach + y + down];
    return shuffled<kFirst, kFirst + 1, kFirst + 2, kFirst + 3>(row, row);
  }

  // The weights fall as a parabola, which takes a GPU one instruction, and does as well as a Gaussian.
  template <int kRight>
  CUDAIMAGE_HOST_DEVICE void add_column(Sums& sums, int y) const {
    unrolled<2 * kReach + 1>([&](int row) {
      const int down = row - kReach, squared_distance = kRight * kRight + down * down;
      if (squared_distance == 0 || squared_distance > kReach * kReach) return;
      const Row<kCell> difference = at<kRight>(y, down) - sums.centre;
      const Row<kCell> weight = clamped(difference * (difference * -1.0F) + 1.0F, 1);
      sums.weights = sums.weights + weight;
      sums.differences = sums.differences + weight * difference;
    });
  }

  Block window_;
  float range_;  // the difference at which a weight ends
};

}  // namespace cudaimage::denoising
