// One frame's work for the joint bilateral filter, and the rules for it that all kernels share.
#pragma once

#include <limits>

#include "kernels/bilateral/samples.hpp"
#include "kernels/bilateral/weights.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage::bilateral_detail {

inline constexpr float kNoValue = std::numeric_limits<float>::quiet_NaN();

CUDAIMAGE_HOST_DEVICE bool is_finite(float value) {
  return fabsf(value) <= std::numeric_limits<float>::max();
}

// A pixel of both inputs. Holes and positions outside the picture have kNoValue.
struct alignas(8) JointPixel {
  float value;
  unsigned guide;  // a byte for each channel

  CUDAIMAGE_HOST_DEVICE bool is_hole() const { return value != value; }
};

// The same, as it lies in memory.
struct JointBits {
  unsigned map, guide[3];
};

// Whether single precision has served for a mean. It does not when the sums overflow, nor for a hole whose
// neighbours all have another colour: their exponents are then too large, or their products too small.
CUDAIMAGE_HOST_DEVICE bool is_reliable(float mean, float weight) {
  constexpr float kFaintWeight = 1e-17F;
  constexpr float kFaintProduct = 1e-33F;
  return is_finite(mean) && weight > kFaintWeight && (weight >= 0.5F || fabsf(mean) * weight > kFaintProduct);
}

// The sums over a window in double precision, for the other cases.
struct CarefulSums {
  double weight = 0, value = 0;

  CUDAIMAGE_HOST_DEVICE float mean() const {
    return weight > 0 ? static_cast<float>(value / weight) : kNoValue;
  }
};

struct JointJob {
  ComponentView map, output;
  ComponentView guide[3];
  int radius;
  bool zero_is_hole, fill_holes;
  float space_scale, guide_scale, value_scale;      // from gaussian_scale; 0 leaves a term out
  double space_factor, guide_factor, value_factor;  // 1 / 2σ², likewise

  CUDAIMAGE_HOST_DEVICE JointBits fetch(int x, int y) const {
    JointBits bits{map_bits(x, y), {}};
    for (int index = 0; index < 3; ++index) bits.guide[index] = *sample_at(guide[index], guide[0].step, x, y);
    return bits;
  }

  CUDAIMAGE_HOST_DEVICE JointPixel decode(const JointBits& bits) const {
    const float value =
        has_floats() ? std::bit_cast<float>(bits.map) : based_float(bits.map) - kWholeNumberBase;
    const bool hole = !is_finite(value) || (zero_is_hole && value == 0);
    return {hole ? kNoValue : value, bits.guide[0] + (bits.guide[1] << 8) + (bits.guide[2] << 16)};
  }

  CUDAIMAGE_HOST_DEVICE JointPixel load(int x, int y) const {
    if (x < 0 || y < 0 || x >= map.width || y >= map.height) return {kNoValue, 0};
    return decode(fetch(x, y));
  }

  // kNoValue keeps the input's bits.
  CUDAIMAGE_HOST_DEVICE void store(int x, int y, float mean) const {
    unsigned bits = has_floats() ? std::bit_cast<unsigned>(mean) : rounded_bits(mean);
    if (mean != mean) bits = map_bits(x, y);
    store_bits(sample_at(output, map.step, x, y), map.step, bits);
  }

  CUDAIMAGE_HOST_DEVICE void add_carefully(CarefulSums& sums, JointPixel center, JointPixel tap, int dx,
                                           int dy) const {
    constexpr double kUnderflow = 745.13;  // exp(-745.13) is the last double above 0
    constexpr double kLift = 300;          // a common factor that gives such weights their full precision
    if (tap.is_hole()) return;
    const double color = add_byte_distances(0, tap.guide, center.guide);
    const double value = center.is_hole() ? 0 : double{tap.value} - center.value;
    const double fall =
        (dx * dx + dy * dy) * space_factor + color * color * guide_factor + value * value * value_factor;
    if (fall > kUnderflow) return;
    const double weight = exp(kLift - fall);
    sums.weight += weight;
    sums.value += weight * tap.value;
  }

  // Stores the result for a pixel in a tile, whose neighbours are `x_step` and `y_step` away. A hole counts
  // as 0 in its own `sums`.
  CUDAIMAGE_HOST_DEVICE void finish(int x, int y, const DifferenceSums& sums, const JointPixel* center,
                                    int x_step, int y_step) const {
    const bool hole = center->is_hole();
    float mean = (hole ? 0 : center->value) + sums.difference * reciprocal(sums.weight);
    if (hole && !fill_holes) {
      mean = kNoValue;
    } else if (!is_reliable(mean, sums.weight)) {
      mean = careful_mean(center, x_step, y_step);
    }
    store(x, y, mean);
  }

 private:
  CUDAIMAGE_HOST_DEVICE bool has_floats() const { return map.step == sizeof(float); }

  CUDAIMAGE_HOST_DEVICE unsigned map_bits(int x, int y) const {
    return load_bits(sample_at(map, map.step, x, y), map.step);
  }

  __attribute__((noinline)) __host__ __device__ float careful_mean(const JointPixel* center, int x_step,
                                                                   int y_step) const {
    CarefulSums sums;
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx)
        add_carefully(sums, *center, center[dx * x_step + dy * y_step], dx, dy);
    }
    return sums.mean();
  }
};

inline constexpr int kMaxJointStripRadius = 4;

void joint_filter_in_strips(const JointJob& job, Stream& stream);
void joint_filter_in_tiles(const JointJob& job, Stream& stream);
void joint_filter_on_cpu(const JointJob& job);

}  // namespace cudaimage::bilateral_detail
