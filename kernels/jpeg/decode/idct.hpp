// libjpeg's accurate integer IDCT, on a block in one thread's registers.
//
// libjpeg-turbo's x86 code works in 16-bit lanes, which wrap in some steps and saturate in others. No sound
// file gets that far; this follows it all the same, so that damaged frames match libjpeg-turbo's too.
#pragma once

#include <cuda_runtime.h>

#include "kernels/core/math.hpp"
#include "kernels/jpeg/syntax/tables.hpp"

namespace cudaimage::jpeg {
namespace idct {

constexpr int kFractionBits = 13, kGuardBits = 2;
constexpr int kColumnShift = kFractionBits - kGuardBits, kRowShift = kFractionBits + kGuardBits + 3;

CUDAIMAGE_HOST_DEVICE constexpr uint32_t fixed(double value) {
  return (static_cast<uint32_t>(value * (2 << kFractionBits)) + 1) / 2;
}

// Sums are unsigned, so that they may overflow.
CUDAIMAGE_HOST_DEVICE uint32_t wrap16(uint32_t value) { return static_cast<int16_t>(value); }

// `only_first_row` says whether all other rows were zero in the file, for which libjpeg-turbo has a short
// cut.
CUDAIMAGE_HOST_DEVICE int column_input(int dequantized, bool in_first_row, bool only_first_row) {
  const int lost_bits = only_first_row ? 16 + kGuardBits : 16;
  return in_first_row ? dequantized << lost_bits >> lost_bits : static_cast<int>(wrap16(dequantized));
}

CUDAIMAGE_HOST_DEVICE int row_input(int value) { return clamp<int>(value, INT16_MIN, INT16_MAX); }

// Transforms the eight values at `line`, `kStep` apart, and divides by 2 to the `kShift`.
template <int kStep, int kShift, bool kWraps = true>
CUDAIMAGE_HOST_DEVICE void transform_line(int* line) {
  constexpr uint32_t k0541 = fixed(0.541196100), k0899 = fixed(0.899976223), k1175 = fixed(1.175875602),
                     k2562 = fixed(2.562915447);
  constexpr uint32_t kRounding = 1U << (kShift - 1);
  const auto in = [line](int index) { return static_cast<uint32_t>(line[index * kStep]); };

  const auto lane = [](uint32_t sum) { return kWraps ? wrap16(sum) : sum; };

  const uint32_t sum04 = (lane(in(0) + in(4)) << kFractionBits) + kRounding;
  const uint32_t difference04 = (lane(in(0) - in(4)) << kFractionBits) + kRounding;
  const uint32_t outer26 = in(2) * (k0541 + fixed(0.765366865)) + in(6) * k0541;
  const uint32_t inner26 = in(2) * k0541 + in(6) * (k0541 - fixed(1.847759065));
  const uint32_t even[] = {sum04 + outer26, difference04 + inner26, difference04 - inner26, sum04 - outer26};

  const uint32_t sum37 = lane(in(3) + in(7)), sum15 = lane(in(1) + in(5));
  const uint32_t shared37 = sum37 * (k1175 - fixed(1.961570560)) + sum15 * k1175;
  const uint32_t shared15 = sum37 * k1175 + sum15 * (k1175 - fixed(0.390180644));
  const uint32_t odd[] = {shared15 + in(1) * (fixed(1.501321110) - k0899) - in(7) * k0899,
                          shared37 + in(3) * (fixed(3.072711026) - k2562) - in(5) * k2562,
                          shared15 + in(5) * (fixed(2.053119869) - k2562) - in(3) * k2562,
                          shared37 + in(7) * (fixed(0.298631336) - k0899) - in(1) * k0899};
#pragma unroll
  for (int index = 0; index < kBlockSide / 2; ++index) {
    line[index * kStep] = static_cast<int>(even[index] + odd[index]) >> kShift;
    line[(kBlockSide - 1 - index) * kStep] = static_cast<int>(even[index] - odd[index]) >> kShift;
  }
}

// Four samples, clamped and moved from signed to unsigned.
CUDAIMAGE_HOST_DEVICE uint32_t pack_samples(const int* values) {
  uint32_t packed = 0;
#ifdef __CUDA_ARCH__
  asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, 0;" : "=r"(packed) : "r"(values[3]), "r"(values[2]));
  asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %0;" : "+r"(packed) : "r"(values[1]), "r"(values[0]));
#else
  for (int index = 0; index < 4; ++index)
    packed |= uint32_t{uint8_t(clamp(values[index], -128, 127))} << 8 * index;
#endif
  return packed ^ 0x80808080U;
}

}  // namespace idct

// `block` holds dequantised coefficients in row-major order. Calls store(row, its eight samples).
template <class Store>
CUDAIMAGE_HOST_DEVICE void inverse_dct(int (&block)[kBlockSize], bool only_first_row, Store store) {
  using namespace idct;
#pragma unroll
  for (int index = 0; index < kBlockSize; ++index)
    block[index] = column_input(block[index], index < kBlockSide, only_first_row);
#pragma unroll
  for (int column = 0; column < kBlockSide; ++column)
    transform_line<kBlockSide, kColumnShift>(block + column);
#pragma unroll
  for (int& value : block) value = row_input(value);
#pragma unroll
  for (int row = 0; row < kBlockSide; ++row) {
    int* line = block + row * kBlockSide;
    transform_line<1, kRowShift>(line);
    store(row, uint2{pack_samples(line), pack_samples(line + 4)});
  }
}

// The same with one guard bit fewer, in plain C's arithmetic. Calls store(row, its eight words).
template <class Store>
CUDAIMAGE_HOST_DEVICE void inverse_dct_12_bits(int (&block)[kBlockSize], Store store) {
  using namespace idct;
#pragma unroll
  for (int column = 0; column < kBlockSide; ++column)
    transform_line<kBlockSide, kFractionBits - 1, false>(block + column);
#pragma unroll
  for (int row = 0; row < kBlockSide; ++row) {
    int* line = block + row * kBlockSide;
    transform_line<1, kFractionBits + 1 + 3, false>(line);
    // libjpeg's table of limits repeats after 14 bits.
    const auto sample = [&](int index) -> uint32_t {
      return clamp(line[index] << 18 >> 18, -2048, 2047) + 2048;
    };
    const auto pair = [&](int index) { return sample(index) | sample(index + 1) << 16; };
    store(row, uint4{pair(0), pair(2), pair(4), pair(6)});
  }
}

}  // namespace cudaimage::jpeg
