// The tensor cores' product of byte matrices, and its twin for the emulator.
#pragma once

#include "kernels/core/block.cuh"
#include "kernels/core/math.hpp"

namespace cudaimage::scaling {

// A warp adds weights (16x32, signed) times samples (32x8, unsigned) to sums (16x8). With lane = 4g + t:
//   weights  x: row g, columns 4t to 4t+3;  y: those of row g+8;  z, w: likewise, from column 16+4t
//   samples  x: column g, rows 4t to 4t+3;  y: likewise, from row 16+4t
//   sums     x, y: row g, columns 2t and 2t+1;  z, w: those of row g+8
__device__ __forceinline__ void multiply_add(int4& sums, const uint4& weights, const uint2& samples) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sums.x), "+r"(sums.y), "+r"(sums.z), "+r"(sums.w)
      : "r"(weights.x), "r"(weights.y), "r"(weights.z), "r"(weights.w), "r"(samples.x), "r"(samples.y));
#else
  // Turing multiplies a quarter of that at a time.
  const auto quarter = [](int& left, int& right, uint32_t four_weights, uint32_t four_samples) {
#ifndef CUDAIMAGE_EMULATED
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+r"(left), "+r"(right)
        : "r"(four_weights), "r"(four_samples));
#else
    emulator::mma_m8n8k16_s8_u8(left, right, four_weights, four_samples);
#endif
  };
  quarter(sums.x, sums.y, weights.x, samples.x);
  quarter(sums.z, sums.w, weights.y, samples.x);
  quarter(sums.x, sums.y, weights.z, samples.y);
  quarter(sums.z, sums.w, weights.w, samples.y);
#endif
}

// Shifts `word` up by two bytes and puts `low` and `high` below, each clipped to a byte.
__device__ __forceinline__ uint32_t push_clipped_pair(uint32_t word, int low, int high) {
#ifdef __CUDA_ARCH__
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(high), "r"(low));
  return word;
#else
  return word << 16 | clamp(high, 0, 255) << 8 | clamp(low, 0, 255);
#endif
}

}  // namespace cudaimage::scaling
