// The arithmetic of Gaussian weights, for both filters and both backends.
//
// A weight is 2 to the power of an exponent. Each term adds -(distance * scale)² to the exponent, so that one
// power serves the product of all terms.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/core/floats.hpp"

namespace cudaimage::bilateral_detail {

// exp(-d² / 2σ²) is 2 to the power of -(d * gaussian_scale(σ))².
inline double gaussian_scale(double sigma) { return std::sqrt(std::numbers::log2e / 2) / sigma; }

// For whole-numbered distances. Beyond these sigmas no weight changes in single precision, and within them
// nothing overflows.
inline float whole_number_scale(double sigma) {
  return static_cast<float>(gaussian_scale(std::clamp(sigma, 0.05, 1e9)));
}

enum class WindowShape { Round, Square };

// How far a round window reaches along one axis, at `offset` on the other.
CUDAIMAGE_HOST_DEVICE constexpr int round_reach(int radius, int offset) {
  int reach = 0;
  for (int next = 1; next <= radius; ++next) reach += next * next + offset * offset <= radius * radius;
  return reach;
}

// For exponents up to 0; what is far below gives exactly 0.
CUDAIMAGE_HOST_DEVICE float power_of_two(float exponent) {
#ifdef __CUDA_ARCH__
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
  return power;
#else
  // Unlike a call or a table, this vectorises. The polynomial is within 3e-6 on [-0.5, 0.5].
  constexpr float kRounder = 1.5F * kWholeNumberBase;
  constexpr float kLowest = -100;  // keeps clear of subnormal numbers, which are slow
  const float rounded = exponent + kRounder;
  const float rest = exponent - (rounded - kRounder);
  const float power =
      1 + rest * (0.69312419F + rest * (0.24022099F + rest * (0.05590643F + rest * 0.00958285F)));
  const unsigned bits = std::bit_cast<unsigned>(power) + (std::bit_cast<unsigned>(rounded) << 23);
  return std::bit_cast<float>(bits & -static_cast<unsigned>(exponent > kLowest));
#endif
}

// `base` plus the sum of the absolute differences between the bytes of two words.
CUDAIMAGE_HOST_DEVICE unsigned add_byte_distances(unsigned base, unsigned first, unsigned second) {
#ifdef __CUDA_ARCH__
  unsigned sum;
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %3;" : "=r"(sum) : "r"(first), "r"(second), "r"(base));
  return sum;
#else
  const auto distance = [&](int shift) {
    return std::abs(static_cast<int>(first >> shift & 0xff) - static_cast<int>(second >> shift & 0xff));
  };
  return base + distance(0) + distance(8) + distance(16) + distance(24);
#endif
}

// The sums over a window. Differences from its centre keep 16-bit samples accurate, and flat areas exact.
struct DifferenceSums {
  float weight, difference;

  CUDAIMAGE_HOST_DEVICE void operator+=(const DifferenceSums& other) {
    weight += other.weight;
    difference += other.difference;
  }
};

// One term of the exponent on the distance between two colours, each packed in a word.
class ColorTerm {
 public:
  explicit ColorTerm(float scale) : scale_(scale), scaled_base_(scale * kWholeNumberBase) {}

  // A base that is so far from kWholeNumberBits that the weight is 0.
  static constexpr unsigned kNoWeight = std::bit_cast<unsigned>(1e30F);

  CUDAIMAGE_HOST_DEVICE float add_to(float exponent, unsigned first, unsigned second,
                                     unsigned base = kWholeNumberBits) const {
    const float based = std::bit_cast<float>(add_byte_distances(base, first, second));
    const float distance = fmaf(based, scale_, -scaled_base_);
    return exponent - distance * distance;
  }

 private:
  float scale_, scaled_base_;
};

}  // namespace cudaimage::bilateral_detail
