// The forward DCT, with libjpeg's "islow" arithmetic.
#pragma once

#include "kernels/core/math.hpp"
#include "kernels/jpeg/syntax/tables.hpp"

namespace cudaimage::jpeg::encoder {

// On a GPU, index it only in unrolled loops, or it leaves the registers.
using Block = int[kBlockSize];

inline constexpr int kDctGain = 8;

enum class DctPass { Rows, Columns };

// libjpeg's butterflies multiplied out, which gives the same integers: a multiply-add is one instruction
// on a GPU, so saving multiplications only adds work. The row pass leaves two extra bits for the column pass.
template <DctPass kPass>
CUDAIMAGE_HOST_DEVICE void transform_line(int* line) {
  constexpr int kStep = kPass == DctPass::Rows ? 1 : kBlockSide;
  constexpr int kFactorBits = 13;
  constexpr int kExtraBits = 2;
  constexpr int kShift = kPass == DctPass::Rows ? kFactorBits - kExtraBits : kFactorBits + kExtraBits;
  constexpr int kHalf = 1 << (kShift - 1);
  const auto rescale = [](int sum) {
    return kPass == DctPass::Rows ? sum * (1 << kExtraBits) : (sum + (1 << (kExtraBits - 1))) >> kExtraBits;
  };

  int even[4], odd[4];
  CUDAIMAGE_UNROLL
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

// From samples to kDctGain times their coefficients, both in row-major order.
CUDAIMAGE_HOST_DEVICE void forward_dct(Block& values) {
  CUDAIMAGE_UNROLL
  for (int row = 0; row < kBlockSide; ++row) transform_line<DctPass::Rows>(values + row * kBlockSide);
  CUDAIMAGE_UNROLL
  for (int column = 0; column < kBlockSide; ++column) transform_line<DctPass::Columns>(values + column);
  values[0] -= 128 * kBlockSize;  // centring the samples changes only their sum
}

}  // namespace cudaimage::jpeg::encoder
