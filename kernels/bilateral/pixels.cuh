// How the bilateral kernels read, weigh and write a grey or a colour pixel.
#pragma once

#include "kernels/bilateral/bilateral_job.hpp"
#include "kernels/core/block.cuh"

namespace cudaimage::bilateral_detail {

template <int kChannels>
struct Levels {
  unsigned channel[kChannels];
};

// One row of a layer's input or output.
//
// Single samples serve every layout and alignment alike, and cost little beside the weights as long as
// neighbouring lanes take neighbouring pixels.
template <int kChannels>
class Row {
 public:
  __device__ __forceinline__ Row(const Job<kChannels>& job, const ComponentView (&views)[kChannels], int y)
      : step_(views[0].step), sixteen_bits_(kChannels == 1 && job.sixteen_bits) {
#pragma unroll
    for (int index = 0; index < kChannels; ++index) starts_[index] = views[index].at(0, y);
  }

  __device__ __forceinline__ Levels<kChannels> load(unsigned x) const {
    Levels<kChannels> levels;
#pragma unroll
    for (int index = 0; index < kChannels; ++index) {
      const uint8_t* at = starts_[index] + size_t{x} * step_;
      levels.channel[index] = sixteen_bits_ ? __ldg(reinterpret_cast<const uint16_t*>(at)) : __ldg(at);
    }
    return levels;
  }

  // The first channel is in the low bits of `packed`.
  __device__ __forceinline__ void store(unsigned x, unsigned packed) const {
#pragma unroll
    for (int index = 0; index < kChannels; ++index) {
      uint8_t* at = starts_[index] + size_t{x} * step_;
      if (sixteen_bits_) {
        *reinterpret_cast<uint16_t*>(at) = static_cast<uint16_t>(packed);
      } else {
        *at = static_cast<uint8_t>(packed >> 8 * index);
      }
    }
  }

 private:
  uint8_t* starts_[kChannels];
  unsigned step_;
  bool sixteen_bits_;
};

template <int kChannels>
__device__ __forceinline__ Levels<kChannels> black_levels(const Layer<kChannels>& layer) {
  Levels<kChannels> levels;
#pragma unroll
  for (unsigned& level : levels.channel) level = layer.black;
  return levels;
}

template <int kChannels>
__device__ __forceinline__ bool has_fourth(const Job<kChannels>& job) {
  return kChannels == 3 && job.fourth.from.data;
}

template <int kChannels>
__device__ __forceinline__ void copy_fourth(const Job<kChannels>& job, int x, int y) {
  *job.fourth.to.at(x, y) = __ldg(job.fourth.from.at(x, y));
}

// A Sample is a pixel ready to be weighed, and a Compact is one in four bytes. Sums start at zero. A result
// is packed for Row::store.
template <int kChannels>
class Pixels;

template <>
class Pixels<1> {
 public:
  // Scaled when loaded, so that a tap need not do it.
  using Sample = float;
  using Compact = float;

  using Sums = DifferenceSums;

  explicit Pixels(float color_scale) : scale_(color_scale), unscale_(1 / color_scale) {}

  __device__ __forceinline__ Compact compact(const Levels<1>& levels) const {
    return fmaf(based_float(levels.channel[0]), scale_, -kWholeNumberBase * scale_);
  }
  __device__ __forceinline__ Sample expand(Compact compact) const { return compact; }

  __device__ __forceinline__ float add_tap(Sums& sums, Sample center, Sample tap, float exponent) const {
    const float difference = tap - center;
    const float weight = power_of_two(exponent - difference * difference);
    sums.weight += weight;
    sums.difference += weight * difference;
    return weight;
  }

  __device__ __forceinline__ void add_pair(Sums& first_sums, Sums& second_sums, Sample first, Sample second,
                                           float exponent) const {
    const float weight = add_tap(first_sums, first, second, exponent);
    second_sums.weight += weight;
    second_sums.difference -= weight * (second - first);
  }

  __device__ __forceinline__ void add_center(Sums& sums, Sample) const { sums.weight += 1; }

  __device__ __forceinline__ unsigned result(const Sums& sums, Sample center) const {
    return rounded_bits((center + sums.difference * reciprocal(sums.weight)) * unscale_);
  }

 private:
  float scale_, unscale_;
};

template <>
class Pixels<3> {
 public:
  using Compact = unsigned;  // a byte for each channel

  struct alignas(16) Sample {
    float channel[3];
    Compact packed;
  };

  struct Sums {
    float weight, channel[3];

    __device__ __forceinline__ void operator+=(const Sums& other) {
      weight += other.weight;
#pragma unroll
      for (int index = 0; index < 3; ++index) channel[index] += other.channel[index];
    }
  };

  explicit Pixels(float color_scale) : color_term_(color_scale) {}

  __device__ __forceinline__ Compact compact(const Levels<3>& levels) const {
    return pack(levels.channel[0], levels.channel[1], levels.channel[2]);
  }

  __device__ __forceinline__ Sample expand(Compact packed) const {
    Sample sample{{}, packed};
#pragma unroll
    for (int index = 0; index < 3; ++index) {
      const unsigned based = __byte_perm(packed, kWholeNumberBits, 0x7650 + index);
      sample.channel[index] = __uint_as_float(based) - kWholeNumberBase;
    }
    return sample;
  }

  __device__ __forceinline__ float add_tap(Sums& sums, const Sample& center, const Sample& tap,
                                           float exponent) const {
    const float weight = power_of_two(color_term_.add_to(exponent, center.packed, tap.packed));
    add_weighted(sums, tap, weight);
    return weight;
  }

  __device__ __forceinline__ void add_pair(Sums& first_sums, Sums& second_sums, const Sample& first,
                                           const Sample& second, float exponent) const {
    add_weighted(second_sums, first, add_tap(first_sums, first, second, exponent));
  }

  __device__ __forceinline__ void add_center(Sums& sums, const Sample& center) const {
    add_weighted(sums, center, 1);
  }

  __device__ __forceinline__ unsigned result(const Sums& sums, const Sample&) const {
    const float share = reciprocal(sums.weight);
    return pack(rounded_bits(sums.channel[0] * share), rounded_bits(sums.channel[1] * share),
                rounded_bits(sums.channel[2] * share));
  }

 private:
  // Of the low bytes. The fourth is the second byte of `third`, which is 0.
  static __device__ __forceinline__ unsigned pack(unsigned first, unsigned second, unsigned third) {
    return __byte_perm(__byte_perm(first, second, 0x40), third, 0x5410);
  }

  static __device__ __forceinline__ void add_weighted(Sums& sums, const Sample& tap, float weight) {
    sums.weight += weight;
#pragma unroll
    for (int index = 0; index < 3; ++index) sums.channel[index] += weight * tap.channel[index];
  }

  ColorTerm color_term_;
};

}  // namespace cudaimage::bilateral_detail
