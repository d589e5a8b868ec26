// What the kernels that resample on the tensor cores share.
#pragma once

#include "kernels/downscale/cuda/matrix.cuh"
#include "kernels/downscale/cuda/planes.cuh"
#include "kernels/downscale/cuda/weight_matrix.hpp"
#include "kernels/downscale/rounding.hpp"

namespace cudaimage::scaling {

// g and t of multiply_add.
__device__ __forceinline__ int lane_group() { return static_cast<int>(threadIdx.x / 4); }
__device__ __forceinline__ int lane_member() { return static_cast<int>(threadIdx.x % 4); }

__device__ __forceinline__ int4 times_256_plus(const int4& high, const int4& low) {
  return {(high.x << 8) + low.x, (high.y << 8) + low.y, (high.z << 8) + low.z, (high.w << 8) + low.w};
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

}  // namespace cudaimage::scaling
