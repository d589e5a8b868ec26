// From a block's coefficients to its Huffman symbols.
#pragma once

#include <climits>

#include "kernels/jpeg/encode/cuda/transform.cuh"

namespace cudaimage::jpeg::encoder {

// Loops over a block check for its end once in this many coefficients.
inline constexpr int kEndCheckPeriod = 4;

// The DC value less the one before it in its component. `tile_values` is shared memory for one a block.
__device__ __forceinline__ int dc_difference(int value, const Frame& frame, const Tiling& tiling,
                                             const BlockPlace& place, int* tile_values) {
  constexpr int kDummy = INT_MIN;  // stands for the value of the block before it
  tile_values[place.order] = place.has_samples ? value : kDummy;
  __syncthreads();
  if (!place.coded || !place.has_samples) return 0;
  int previous = place.order - 1;
  if (place.within_mcu == 0) {
    if (place.mcu % tiling.interval == 0) return value;
    previous += (place.component == 0 ? frame.luma_blocks() : 1) - frame.blocks_per_mcu();
  }
  while (tile_values[previous] == kDummy) --previous;
  return value - tile_values[previous];
}

// The index of the last AC coefficient that is not zero, or 0.
__device__ __forceinline__ int last_coefficient(const Block& coefficients) {
  int last = 0;
#pragma unroll
  for (int index = 1; index < kBlockSize; ++index) last = coefficients[index] != 0 ? index : last;
  return last;
}

__device__ __forceinline__ int magnitude_bits(int value) { return 32 - __clz(abs(value)); }

__device__ __forceinline__ int closing_entry(int last) {
  return last < kBlockSize - 1 ? kEndOfBlockEntry : kEmptyEntry;
}

// Calls visit(index, entry, size) for each coefficient up to `last` or a little further; closing_entry comes
// after them. Zeros are visited too, mostly with an empty entry: skipping them would part the lanes of a
// warp, and need the block in memory.
template <class Visit>
__device__ __forceinline__ void for_each_symbol(const Block& coefficients, int last, Visit visit) {
  const int dc_size = magnitude_bits(coefficients[0]);
  visit(0, kFirstDcEntry + dc_size, dc_size);
  int run = 0;
#pragma unroll
  for (int index = 1; index < kBlockSize; ++index) {
    if (index % kEndCheckPeriod == 1 && index > last) break;
    const int size = magnitude_bits(coefficients[index]);
    visit(index, run * kAcSizes + size, size);
    // No run reaches sixteen in the few zeros visited after `last`, as it starts there.
    run = size > 0 ? 0 : (run + 1) & kLongestRun;
  }
}

}  // namespace cudaimage::jpeg::encoder
