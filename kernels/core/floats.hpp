// Floats in the inner loops of kernels.
#pragma once

#include <bit>

#include "kernels/core/math.hpp"

namespace cudaimage {

// From 2²³ on, the low bits of a float are a whole number. Going through it keeps conversions off the GPU's
// slow special-function unit.
inline constexpr float kWholeNumberBase = 8388608.0F;
inline constexpr unsigned kWholeNumberBits = std::bit_cast<unsigned>(kWholeNumberBase);

CUDAIMAGE_HOST_DEVICE float based_float(unsigned number) {
  return std::bit_cast<float>(number | kWholeNumberBits);
}

CUDAIMAGE_HOST_DEVICE float whole_float(unsigned number) {
#ifdef __CUDA_ARCH__
  return based_float(number) - kWholeNumberBase;
#else
  return static_cast<float>(static_cast<int>(number));
#endif
}

// Halves go to the even side, as in OpenCV. Only the low 23 bits count.
CUDAIMAGE_HOST_DEVICE unsigned rounded_bits(float value) {
  return std::bit_cast<unsigned>(value + kWholeNumberBase);
}

// For sums of weights, which need none of a division's care for extremes.
CUDAIMAGE_HOST_DEVICE float reciprocal(float value) {
#ifdef __CUDA_ARCH__
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
#else
  return 1 / value;
#endif
}

}  // namespace cudaimage
