// The first stage of an exact weighted sum: down the columns, where whole rows share a weight.
#pragma once

#include "kernels/downscale/cuda/planes.cuh"
#include "kernels/downscale/rounding.hpp"

namespace cudaimage::scaling {

template <class Sum>
__device__ __forceinline__ Sum weighted(int32_t value, int32_t weight) {
  return static_cast<Sum>(value) * static_cast<Sum>(weight);
}

// The sums of the columns in one 16-byte chunk.
template <class Sample, class Sum>
struct ColumnSums {
  static constexpr int kColumns = kChunkBytes / sizeof(Sample);

  Sum sums[kColumns] = {};

  // Adds taps `begin` to `end` of a target row, kBatch at a time so that their loads overlap. `chunks`
  // starts at tap 0. kBatch divides kTapBatch, and `begin` is a multiple of it, as is `end` within a window.
  template <bool kAligned, int kBatch>
  __device__ __forceinline__ void add_rows(Rows chunks, int remaining, TapsView rows, int row, int begin,
                                           int end) {
#pragma unroll 1
    for (int tap = begin; tap < end; tap += kBatch) {
      uint4 loaded[kBatch];
      int32_t weights[kBatch];
#pragma unroll
      for (int ahead = 0; ahead < kBatch; ++ahead) {
        loaded[ahead] = load_chunk<kAligned>(chunks.row(min(tap + ahead, end - 1)), remaining);
        weights[ahead] = rows.weight(row, tap + ahead);
      }
#pragma unroll
      for (int ahead = 0; ahead < kBatch; ahead += 2) {
        const uint4& upper = loaded[ahead];
        const uint4& lower = loaded[ahead + 1];
        add_words(0, {upper.x, lower.x}, weights + ahead);
        add_words(1, {upper.y, lower.y}, weights + ahead);
        add_words(2, {upper.z, lower.z}, weights + ahead);
        add_words(3, {upper.w, lower.w}, weights + ahead);
      }
    }
  }

 private:
  // One word of each of two rows.
  __device__ __forceinline__ void add_words(int word, uint2 rows, const int32_t* weights) {
    Sum* own = sums + word * kColumns / 4;
    if constexpr (sizeof(Sample) == 1 && sizeof(Sum) == 4) {
      const uint32_t both_weights = __byte_perm(weights[0], weights[1], 0x5410);
      const uint32_t left = __byte_perm(rows.x, rows.y, 0x5140);
      const uint32_t right = __byte_perm(rows.x, rows.y, 0x7362);
      own[0] = __dp2a_lo(both_weights, left, own[0]);
      own[1] = __dp2a_hi(both_weights, left, own[1]);
      own[2] = __dp2a_lo(both_weights, right, own[2]);
      own[3] = __dp2a_hi(both_weights, right, own[3]);
    } else {
#pragma unroll
      for (int column = 0; column < kColumns / 4; ++column) {
        const uint32_t selector = sizeof(Sample) == 1 ? 0x4440 + column : 0x4410 + column * 0x22;
        own[column] += weighted<Sum>(static_cast<int32_t>(__byte_perm(rows.x, 0, selector)), weights[0]);
        own[column] += weighted<Sum>(static_cast<int32_t>(__byte_perm(rows.y, 0, selector)), weights[1]);
      }
    }
  }
};

}  // namespace cudaimage::scaling
