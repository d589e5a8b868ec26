// From a block's coefficients to its samples in a plane.
#pragma once

#include <utility>

#include "kernels/core/image.hpp"
#include "kernels/jpeg/decode/idct.hpp"

namespace cudaimage::jpeg {

// The indices are constants, so that the block stays in registers.
template <int kStep, size_t... kIndex>
CUDAIMAGE_HOST_DEVICE bool dequantize(int (&block)[kBlockSize], const int16_t* coefficients,
                                      const uint16_t* quant, std::index_sequence<kIndex...>) {
  int below_first_row = 0;
  const auto load = [&](int index, int position) {
    const int coefficient = coefficients[index * kStep];
    if (position >= kBlockSide) below_first_row |= coefficient;
    block[position] = coefficient * quant[index];
  };
  (load(kIndex, std::integral_constant<int, kZigzag[kIndex]>::value), ...);
  return below_first_row == 0;
}

CUDAIMAGE_HOST_DEVICE void write_bytes(int (&block)[kBlockSize], bool only_first_row,
                                       const ComponentView& plane, int x, int y) {
  uint2 rows[kBlockSide];
  inverse_dct(block, only_first_row, [&](int row, uint2 samples) { rows[row] = samples; });
  uint8_t* corner = plane.data + y * plane.stride + x;
  const int width = clamp(plane.width - x, 0, kBlockSide);
  const bool whole_rows =
      width == kBlockSide && is_aligned(corner, sizeof(uint2)) && plane.stride % sizeof(uint2) == 0;
#pragma unroll
  for (int row = 0; row < kBlockSide; ++row) {
    if (y + row >= plane.height) break;
    uint8_t* target = corner + row * plane.stride;
    if (whole_rows) {
      *reinterpret_cast<uint2*>(target) = rows[row];
      continue;
    }
#pragma unroll 1
    for (int column = 0; column < width; ++column)
      target[column] = static_cast<uint8_t>((column < 4 ? rows[row].x : rows[row].y) >> column % 4 * 8);
  }
}

// The coefficients lie kStep apart. They and `quant` are in zigzag order. A plane of 12 bits is one of
// Planes.
template <int kPrecision, int kStep>
CUDAIMAGE_HOST_DEVICE void write_block(const int16_t* coefficients, const uint16_t* quant,
                                       const ComponentView& plane, int x, int y) {
  int block[kBlockSize];
  const bool only_first_row =
      dequantize<kStep>(block, coefficients, quant, std::make_index_sequence<kBlockSize>{});
  if constexpr (kPrecision == 8) {
    write_bytes(block, only_first_row, plane, x, y);
  } else {
    inverse_dct_12_bits(
        block, [&](int row, uint4 samples) { *reinterpret_cast<uint4*>(plane.at(x, y + row)) = samples; });
  }
}

}  // namespace cudaimage::jpeg
