// The first stage of an exact weighted sum: down the columns, where whole rows share a weight.
#pragma once

#include "kernels/downscale/planes.cuh"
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
  static constexpr int kRowsInFlight = 6;

  Sum sums[kColumns] = {};

  __device__ __forceinline__ void add_row(uint4 chunk, int32_t weight) {
    const uint32_t words[] = {chunk.x, chunk.y, chunk.z, chunk.w};
#pragma unroll
    for (int column = 0; column < kColumns; ++column) {
      const int byte = column * sizeof(Sample);
      const uint32_t selector = sizeof(Sample) == 1 ? 0x4440 + byte % 4 : 0x4410 + byte % 4 * 0x11;
      sums[column] += weighted<Sum>(static_cast<int32_t>(__byte_perm(words[byte / 4], 0, selector)), weight);
    }
  }

  // Adds taps `begin` to `end` of a target row. `first` is the chunk in the row of tap 0.
  template <bool kAligned>
  __device__ __forceinline__ void add_rows(const Plane& first, int remaining, const TapsView& rows, int row,
                                           int begin, int end) {
    const uint8_t* address = first.data + begin * first.stride;
    for (int tap = begin; tap < end; tap += kRowsInFlight) {
      uint4 chunks[kRowsInFlight] = {};
      int32_t weights[kRowsInFlight] = {};
#pragma unroll
      for (int ahead = 0; ahead < kRowsInFlight; ++ahead, address += first.stride) {
        if (tap + ahead >= end) continue;
        chunks[ahead] = load_chunk<kAligned>(address, remaining);
        weights[ahead] = rows.weight(row, tap + ahead);
      }
#pragma unroll
      for (int ahead = 0; ahead < kRowsInFlight; ++ahead) {
        if (tap + ahead >= end) break;
        add_row(chunks[ahead], weights[ahead]);
      }
    }
  }
};

}  // namespace cudaimage::scaling
