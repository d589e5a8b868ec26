// What a warp does for a band of targets: it multiplies lines of bytes by the band's weights.
#pragma once

#include "kernels/downscale/cuda/matrix.cuh"
#include "kernels/downscale/cuda/planes.cuh"
#include "kernels/downscale/cuda/weight_matrix.hpp"
#include "kernels/downscale/rounding.hpp"

namespace cudaimage::scaling {

inline constexpr int kProducts = 8;  // of eight lines each, for one load of the weights
inline constexpr int kWarpLines = 8 * kProducts;
inline constexpr int kLaneLines = 2 * kProducts;

using Weights = uint4[kWeightDigits][2];
using Sums = int4[kProducts];

// g and t of multiply_add.
__device__ __forceinline__ int lane_group() { return static_cast<int>(threadIdx.x / 4); }
__device__ __forceinline__ int lane_member() { return static_cast<int>(threadIdx.x % 4); }

__device__ __forceinline__ void load_weights(const WeightPiece& piece, Weights& weights) {
#pragma unroll
  for (int index = 0; index < 2 * kWeightDigits; ++index) {
    weights[index / 2][index % 2] = __ldg(&piece.fragments[index / 2][index % 2][threadIdx.x]);
  }
}

__device__ __forceinline__ int4 times_256_plus(const int4& high, const int4& low) {
  return {(high.x << 8) + low.x, (high.y << 8) + low.y, (high.z << 8) + low.z, (high.w << 8) + low.w};
}

__device__ __forceinline__ void add_product(int4& sums, const uint4& chunk, const Weights& weights) {
  const auto add_digit = [&](int digit, int4 sum) {
    multiply_add(sum, weights[digit][0], {chunk.x, chunk.y});
    multiply_add(sum, weights[digit][1], {chunk.z, chunk.w});
    return sum;
  };
  const int4 upper_digits = add_digit(1, times_256_plus(add_digit(2, {}), {}));
  sums = times_256_plus(upper_digits, add_digit(0, sums));
}

// load(line, byte) gives a chunk of one of the warp's lines. They are dealt to the products so that a lane
// ends up with the sums of consecutive lines. Lanes past the band read its end again, since a branch would
// delay the loads.
template <class Load>
__device__ __forceinline__ void sum_band(const Band& band, const WeightPiece* piece, Sums& sums, Load load) {
#pragma unroll
  for (int4& sum : sums) sum = {kPillowHalf, kPillowHalf, kPillowHalf, kPillowHalf};
  const int own_line = lane_group() / 2 * kLaneLines + lane_group() % 2;
  const int last_chunk = (band.end_source - 1) & -kChunkBytes;
  int first = band.first_source;
#pragma unroll 1
  do {
    const int byte = min(first + lane_member() * kChunkBytes, last_chunk);
    uint4 chunks[kProducts];
#pragma unroll
    for (int product = 0; product < kProducts; ++product)
      chunks[product] = load(own_line + 2 * product, byte);
    Weights weights;
    load_weights(*piece++, weights);
#pragma unroll
    for (int product = 0; product < kProducts; ++product)
      add_product(sums[product], chunks[product], weights);
    first += kPieceSources;
  } while (first < band.end_source);
}

// Four lines of one of a lane's two targets, from two products.
__device__ __forceinline__ uint32_t clipped_word(const int4* sums, bool second_target) {
  uint32_t word = 0;
#pragma unroll
  for (int product = 1; product >= 0; --product) {
    const int4& sum = sums[product];
    word = push_clipped_pair(word, (second_target ? sum.z : sum.x) >> kPillowWeightBits,
                             (second_target ? sum.w : sum.y) >> kPillowWeightBits);
  }
  return word;
}

__device__ __forceinline__ void store_lines(uint8_t* address, const Sums& sums, bool second_target,
                                            int remaining) {
  const auto word = [&](int index) { return clipped_word(sums + 2 * index, second_target); };
  const uint4 bytes{word(0), word(1), word(2), word(3)};
  if (remaining >= kLaneLines && is_aligned(address, kLaneLines)) {
    *reinterpret_cast<uint4*>(address) = bytes;
  } else {
    store_eight(address, {bytes.x, bytes.y}, remaining);
    store_eight(address + 8, {bytes.z, bytes.w}, remaining - 8);
  }
}

// Each target is a row of `to`, and each line a byte in it.
__device__ __forceinline__ void store_band(const Rows& to, int band_index, int targets, int first_line,
                                           int lines, const Sums& sums) {
  const int line = first_line + lane_member() * kLaneLines;
#pragma unroll
  for (int second = 0; second < 2; ++second) {
    const int index = band_index * kBandTargets + lane_group() + 8 * second;
    if (index < targets) store_lines(to.row(index) + line, sums, second, lines - line);
  }
}

}  // namespace cudaimage::scaling
