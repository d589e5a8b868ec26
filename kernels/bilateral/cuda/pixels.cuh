// How the bilateral kernels read, weigh and write a grey or a colour pixel.
#pragma once

#include "kernels/bilateral/bilateral_job.hpp"
#include "kernels/bilateral/samples.hpp"
#include "kernels/core/block.cuh"

namespace cudaimage::bilateral_detail {

template <int kChannels>
struct Levels {
  unsigned channel[kChannels];
};

template <int kChannels>
__device__ __forceinline__ int sample_bytes(const Job<kChannels>& job) {
  return kChannels == 1 && job.sixteen_bits ? 2 : 1;
}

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
  *sample_at(job.fourth.to, 4, x, y) = __ldg(sample_at(job.fourth.from, 4, x, y));
}

template <int kChannels>
__device__ __forceinline__ Levels<kChannels> load_pixel(const Job<kChannels>& job,
                                                        const Layer<kChannels>& layer, int x, int y) {
  Levels<kChannels> levels;
#pragma unroll
  for (int index = 0; index < kChannels; ++index) {
    levels.channel[index] =
        load_bits(sample_at(layer.from[index], layer.from[0].step, x, y), sample_bytes(job));
  }
  return levels;
}

// The first channel is in the low bits of `packed`.
template <int kChannels>
__device__ __forceinline__ void store_pixel(const Job<kChannels>& job, const Layer<kChannels>& layer, int x,
                                            int y, unsigned packed) {
#pragma unroll
  for (int index = 0; index < kChannels; ++index) {
    store_bits(sample_at(layer.to[index], layer.from[0].step, x, y), sample_bytes(job), packed >> 8 * index);
  }
}

// A Sample is a pixel ready to be weighed, and a Compact is one in four bytes. Sums start at zero. A result
// is packed for store_pixel.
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
