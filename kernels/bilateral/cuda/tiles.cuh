// A weighted mean over a window of any radius, from a tile in shared memory.
//
// A thread works on a short run of pixels below each other. It slides down each column of their windows, so
// that one sample read from the tile serves the whole run.
#pragma once

#include "kernels/bilateral/bilateral.hpp"
#include "kernels/bilateral/weights.hpp"
#include "kernels/core/block.cuh"
#include "kernels/runtime/launch.hpp"

namespace cudaimage::bilateral_detail {

inline constexpr int kRunLength = 8;
inline constexpr int kMaxTileWarps = 8;

struct Window {
  int radius;
  // Both by an offset from the centre, plus the radius.
  float space_exponents[2 * kMaxBilateralRadius + 1] = {};
  int reaches[2 * kMaxBilateralRadius + 1] = {};

  Window(WindowShape shape, int window_radius, float space_scale) : radius(window_radius) {
    for (int offset = -radius; offset <= radius; ++offset) {
      space_exponents[offset + radius] = -space_scale * space_scale * static_cast<float>(offset * offset);
      reaches[offset + radius] = shape == WindowShape::Round ? round_reach(radius, offset) : radius;
    }
  }
};

// The tile lies column by column, so that sliding takes no address arithmetic. An odd pitch keeps
// neighbouring lanes in different banks.
CUDAIMAGE_HOST_DEVICE int tile_pitch(int warps, int radius) { return warps * kRunLength + 2 * radius + 1; }

// A Filter has:
//   Compact, Sample, Center and Sums: a pixel in the tile, as a tap and as a window's centre, and its sums
//   load(x, y), for any position, gives a Compact; expand and center turn that into the other two
//   add_tap(sums, center, sample, spatial exponent)
//   finish(x, y, sums, center, pointer to the pixel in the tile, the tile's pitch) writes the result
//   width(), height(), and kSumsByColumn

template <class Filter>
__device__ __forceinline__ void load_tile(const Filter& filter, int radius, int left, int top,
                                          typename Filter::Compact* tile) {
  const int pitch = tile_pitch(blockDim.y, radius);
  const int rows = pitch - 1;
  for (int column = threadIdx.x; column < kWarpSize + 2 * radius; column += kWarpSize) {
#pragma unroll 4
    for (int row = threadIdx.y; row < rows; row += blockDim.y) {
      tile[column * pitch + row] = filter.load(left - radius + column, top - radius + row);
    }
  }
}

// `beside` is the pixel of this column that lies level with the first of the run.
template <class Filter>
__device__ __forceinline__ void add_column(const Filter& filter, const Window& window, int column,
                                           const typename Filter::Compact* beside,
                                           const typename Filter::Center (&centers)[kRunLength],
                                           typename Filter::Sums (&sums)[kRunLength]) {
  const int reach = window.reaches[column];
  const float column_exponent = window.space_exponents[column];
  typename Filter::Sample taps[kRunLength];
#pragma unroll
  for (int index = 0; index < kRunLength - 1; ++index) taps[index] = filter.expand(beside[index - reach]);
    // A whole turn of the ring of taps is unrolled, so that none of them has to move.
#pragma unroll 1
  for (int dy = -reach;; dy += kRunLength) {
#pragma unroll
    for (int step = 0; step < kRunLength; ++step) {
      taps[(step + kRunLength - 1) % kRunLength] = filter.expand(beside[dy + step + kRunLength - 1]);
      const float exponent = column_exponent + window.space_exponents[window.radius + dy + step];
#pragma unroll
      for (int index = 0; index < kRunLength; ++index) {
        filter.add_tap(sums[index], centers[index], taps[(step + index) % kRunLength], exponent);
      }
      const bool may_be_last = step % 2 == 0;  // a column has an odd number of taps
      if (may_be_last && dy + step == reach) return;
    }
  }
}

template <class Filter>
__device__ __forceinline__ void filter_tile(const Filter& filter, const Window& window) {
  const int left = blockIdx.x * kWarpSize;
  const int top = blockIdx.y * blockDim.y * kRunLength;
  if (left >= filter.width() || top >= filter.height()) return;
  auto* tile = dynamic_shared<typename Filter::Compact>();
  load_tile(filter, window.radius, left, top, tile);
  __syncthreads();

  const int x = left + threadIdx.x;
  const int y = top + threadIdx.y * kRunLength;
  if (x >= filter.width() || y >= filter.height()) return;
  const int pitch = tile_pitch(blockDim.y, window.radius);
  const auto* run = tile + (window.radius + threadIdx.x) * pitch + window.radius + threadIdx.y * kRunLength;
  typename Filter::Center centers[kRunLength];
  typename Filter::Sums sums[kRunLength] = {};
#pragma unroll
  for (int index = 0; index < kRunLength; ++index) centers[index] = filter.center(run[index]);

#pragma unroll 1
  for (int column = 0; column <= 2 * window.radius; ++column) {
    const auto* beside = run + (column - window.radius) * pitch;
    if constexpr (Filter::kSumsByColumn) {
      // Thousands of like terms in one sum all round the same way, which shows in 16 bits.
      typename Filter::Sums column_sums[kRunLength] = {};
      add_column(filter, window, column, beside, centers, column_sums);
#pragma unroll
      for (int index = 0; index < kRunLength; ++index) sums[index] += column_sums[index];
    } else {
      add_column(filter, window, column, beside, centers, sums);
    }
  }
#pragma unroll
  for (int index = 0; index < kRunLength; ++index) {
    if (y + index < filter.height())
      filter.finish(x, y + index, sums[index], centers[index], run + index, pitch);
  }
}

// The tallest tiles that fit, for `layers` of at most the size of `largest`.
inline LaunchShape tile_launch(const Stream& stream, const ComponentView& largest, int layers, int radius,
                               size_t pixel_bytes) {
  const auto shared_bytes = [&](int warps) {
    return pixel_bytes * (kWarpSize + 2 * radius) * tile_pitch(warps, radius);
  };
  int warps = std::min(kMaxTileWarps, divide_up(largest.height, kRunLength));
  while (warps > 1 && shared_bytes(warps) > stream.limits().max_shared_bytes) --warps;
  return {dim3(divide_up(largest.width, kWarpSize), divide_up(largest.height, warps * kRunLength), layers),
          dim3(kWarpSize, warps), shared_bytes(warps)};
}

}  // namespace cudaimage::bilateral_detail
