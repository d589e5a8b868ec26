// Two half-precision numbers in a word.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/core/block.cuh"

namespace cudaimage::bilateral_detail {

struct Halves {
  unsigned bits;
};

// Rounds to the even side, and takes no infinity or NaN.
inline unsigned half_bits(double value) {
  const int exponent = std::max(value == 0 ? -14 : std::ilogb(value), -14);
  const auto units = static_cast<unsigned>(std::nearbyint(std::ldexp(std::abs(value), 10 - exponent)));
  return (value < 0 ? 0x8000 : 0) + ((exponent + 14) << 10) + units;
}

inline Halves halves_on_host(double low, double high) { return {half_bits(low) | half_bits(high) << 16}; }

#ifndef CUDAIMAGE_EMULATED

__device__ __forceinline__ Halves to_halves(float low, float high) {
  Halves both;
  asm("{.reg .f16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h};}"
      : "=r"(both.bits)
      : "f"(low), "f"(high));
  return both;
}

__device__ __forceinline__ float2 to_floats(Halves both) {
  float2 floats;
  asm("{.reg .f16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h;}"
      : "=f"(floats.x), "=f"(floats.y)
      : "r"(both.bits));
  return floats;
}

__device__ __forceinline__ void add_products(Halves& sums, Halves first, Halves second) {
  asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(sums.bits) : "r"(first.bits), "r"(second.bits));
}

#else

inline float half_value(unsigned bits) {
  return std::bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112F;
}

inline Halves to_halves(double low, double high) { return halves_on_host(low, high); }

inline float2 to_floats(Halves both) { return {half_value(both.bits), half_value(both.bits >> 16)}; }

inline void add_products(Halves& sums, Halves first, Halves second) {
  const float2 before = to_floats(sums), left = to_floats(first), right = to_floats(second);
  sums = to_halves(before.x + double{left.x} * right.x, before.y + double{left.y} * right.y);
}

#endif

}  // namespace cudaimage::bilateral_detail
