// How both filters walk a picture on the CPU: in tiles that stay in the cache, and in runs of pixels whose
// loops the compiler vectorises.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/bilateral/bilateral.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::bilateral_detail {

inline constexpr int kCpuRun = 128;

// A part of the picture, and the layout of a copy of it with a margin.
struct CpuTile {
  static constexpr int kWidth = 3 * kCpuRun, kHeight = 64;
  static constexpr int kPitch = kWidth + 2 * kMaxBilateralRadius;

  Rectangle area;
  int margin;

  int rows() const { return area.height + 2 * margin; }
  size_t size() const { return size_t{kPitch} * rows(); }
  int index(int x, int y) const { return (y - area.y + margin) * kPitch + x - area.x + margin; }
};

// Calls filter(tile) on all cores.
template <class Filter>
void for_each_cpu_tile(int width, int height, int margin, const Filter& filter) {
  constexpr int kWidth = CpuTile::kWidth, kHeight = CpuTile::kHeight;
  const int across = divide_up(width, kWidth);
  parallel_for(across * divide_up(height, kHeight), 1, [&](int begin, int end) {
    for (int tile = begin; tile < end; ++tile) {
      const int x = tile % across * kWidth;
      const int y = tile / across * kHeight;
      filter(CpuTile{{x, y, std::min(kWidth, width - x), std::min(kHeight, height - y)}, margin});
    }
  });
}

// Calls filter(x, y, length) for the runs of a tile.
template <class Filter>
void for_each_cpu_run(const CpuTile& tile, const Filter& filter) {
  const int right = tile.area.x + tile.area.width;
  for (int y = tile.area.y; y < tile.area.y + tile.area.height; ++y) {
    Interruption::check();
    for (int x = tile.area.x; x < right; x += kCpuRun) filter(x, y, std::min(kCpuRun, right - x));
  }
}

// The sums for a run. They are gathered row by row of the window: thousands of like terms in one sum all
// round the same way, which shows in 16 bits.
template <int kChannels>
struct RunSums {
  float weights[kCpuRun] = {};
  float differences[kChannels][kCpuRun] = {};  // weighted, from the centre

  __forceinline__ void operator+=(const RunSums& other) {
    for (int x = 0; x < kCpuRun; ++x) {
      weights[x] += other.weights[x];
      for (int channel = 0; channel < kChannels; ++channel)
        differences[channel][x] += other.differences[channel][x];
    }
  }
};

// The lanes to work on for a run of `length`: whole vectors.
inline int vector_length(int length) { return round_up(length, 8); }

}  // namespace cudaimage::bilateral_detail
