// From a block's samples to its quantised coefficients, with libjpeg's "islow" arithmetic.
#pragma once

#include "kernels/jpeg/encode/cuda/tile.cuh"

namespace cudaimage::jpeg::encoder {

// Index it only in unrolled loops, or it leaves the registers.
using Block = int[kBlockSize];

__device__ __forceinline__ void load_samples(const ComponentView plane, int left, int top, Block& samples) {
  const bool rows_are_words = plane.step == 1 && left + kBlockSide <= plane.width &&
                              is_aligned(plane.data, sizeof(uint2)) && plane.stride % sizeof(uint2) == 0;
  const auto row_start = [&](int row) { return plane.at(0, min(top + row, plane.height - 1)); };
  if (rows_are_words) {
#pragma unroll
    for (int row = 0; row < kBlockSide; ++row) {
      const uint2 bytes = __ldg(reinterpret_cast<const uint2*>(row_start(row) + left));
#pragma unroll
      for (int column = 0; column < kBlockSide; ++column) {
        samples[row * kBlockSide + column] =
            __byte_perm(column < 4 ? bytes.x : bytes.y, 0, 0x4440 + column % 4);
      }
    }
    return;
  }
#pragma unroll
  for (int index = 0; index < kBlockSize; ++index) {
    const unsigned offset = min(left + index % kBlockSide, plane.width - 1) * plane.step;
    samples[index] = __ldg(row_start(index / kBlockSide) + offset);
  }
}

enum class DctPass { Rows, Columns };

// libjpeg's butterflies multiplied out, which gives the same integers: a multiply-add is one instruction
// here, so saving multiplications only adds work. The row pass leaves two extra bits for the column pass.
template <DctPass kPass>
__device__ __forceinline__ void transform_line(int* line) {
  constexpr int kStep = kPass == DctPass::Rows ? 1 : kBlockSide;
  constexpr int kFactorBits = 13;
  constexpr int kExtraBits = 2;
  constexpr int kShift = kPass == DctPass::Rows ? kFactorBits - kExtraBits : kFactorBits + kExtraBits;
  constexpr int kHalf = 1 << (kShift - 1);
  const auto rescale = [](int sum) {
    return kPass == DctPass::Rows ? sum * (1 << kExtraBits) : (sum + (1 << (kExtraBits - 1))) >> kExtraBits;
  };

  int even[4], odd[4];
#pragma unroll
  for (int index = 0; index < 4; ++index) {
    even[index] = line[index * kStep] + line[(7 - index) * kStep];
    odd[index] = line[index * kStep] - line[(7 - index) * kStep];
  }
  const int outer = even[0] - even[3];
  const int inner = even[1] - even[2];
  line[0 * kStep] = rescale((even[0] + even[3]) + (even[1] + even[2]));
  line[4 * kStep] = rescale((even[0] + even[3]) - (even[1] + even[2]));
  line[2 * kStep] = (kHalf + 10703 * outer + 4433 * inner) >> kShift;
  line[6 * kStep] = (kHalf + 4433 * outer - 10704 * inner) >> kShift;
  line[1 * kStep] = (kHalf + 11363 * odd[0] + 9633 * odd[1] + 6437 * odd[2] + 2260 * odd[3]) >> kShift;
  line[3 * kStep] = (kHalf + 9633 * odd[0] - 2259 * odd[1] - 11362 * odd[2] - 6436 * odd[3]) >> kShift;
  line[5 * kStep] = (kHalf + 6437 * odd[0] - 11362 * odd[1] + 2261 * odd[2] + 9633 * odd[3]) >> kShift;
  line[7 * kStep] = (kHalf + 2260 * odd[0] - 6436 * odd[1] + 9633 * odd[2] - 11363 * odd[3]) >> kShift;
}

// The reciprocal is a little too large, which takes exact halves away from zero and changes nothing else.
__device__ __forceinline__ int quantize(int value, int32_t reciprocal) {
  return static_cast<int>((int64_t{value} * reciprocal + (int64_t{1} << 31)) >> 32);
}

// In zigzag order. A block without samples is all zero.
__device__ __forceinline__ void transform_block(const Frame& frame, const BlockPlace& place,
                                                const CodingTable& table, Block& coefficients) {
  constexpr std::array<uint8_t, kBlockSize> kOrder = kZigzag;
  if (!place.has_samples) {
#pragma unroll
    for (int& coefficient : coefficients) coefficient = 0;
    return;
  }
  Block values;
  load_samples(frame.planes[place.component], place.column * kBlockSide, place.row * kBlockSide, values);
#pragma unroll
  for (int row = 0; row < kBlockSide; ++row) transform_line<DctPass::Rows>(values + row * kBlockSide);
#pragma unroll
  for (int column = 0; column < kBlockSide; ++column) transform_line<DctPass::Columns>(values + column);
  values[0] -= 128 * kBlockSize;  // centring the samples changes only their sum
#pragma unroll
  for (int index = 0; index < kBlockSize; ++index) {
    coefficients[index] = quantize(values[kOrder[index]], table.reciprocals[index]);
  }
}

}  // namespace cudaimage::jpeg::encoder
