// One frame's work for the joint bilateral filter, and the rules for it that both backends share.
#pragma once

#include <limits>

#include "kernels/bilateral/weights.hpp"
#include "kernels/core/stream.hpp"

namespace cudaimage::bilateral_detail {

// A pixel of both inputs. Holes and positions outside the picture have the value NaN.
struct alignas(8) JointPixel {
  float value;
  unsigned guide;  // a byte for each channel

  CUDAIMAGE_HOST_DEVICE bool is_hole() const { return value != value; }
};

CUDAIMAGE_HOST_DEVICE bool is_finite(float value) {
  return fabsf(value) <= std::numeric_limits<float>::max();
}

struct JointJob {
  ComponentView map, output;
  ComponentView guide[3];
  int guide_channels;
  int radius;
  bool zero_is_hole, fill_holes;
  float space_scale, guide_scale, value_scale;      // from gaussian_scale; 0 leaves a term out
  double space_factor, guide_factor, value_factor;  // 1 / 2σ², likewise

  CUDAIMAGE_HOST_DEVICE JointPixel load(int x, int y) const {
    constexpr float kHole = std::numeric_limits<float>::quiet_NaN();
    if (x < 0 || y < 0 || x >= map.width || y >= map.height) return {kHole, 0};
    const float value = map_value(x, y);
    unsigned color = *guide[0].at(x, y);
    if (guide_channels == 3) color |= *guide[1].at(x, y) << 8 | *guide[2].at(x, y) << 16;
    return {is_finite(value) && !(zero_is_hole && value == 0) ? value : kHole, color};
  }

  // Writes the result for `center`, which counts as 0 in `sums` if it is a hole. Its neighbours are `x_step`
  // and `y_step` pixels away in memory.
  CUDAIMAGE_HOST_DEVICE void finish(int x, int y, const DifferenceSums& sums, const JointPixel* center,
                                    int x_step, int y_step) const {
    // Below this, the exponents are too large for single precision, or their powers too small.
    constexpr float kFaintWeight = 1e-6F;
    const bool hole = center->is_hole();
    if (hole && !fill_holes) return keep(x, y);
    float mean = (hole ? 0 : center->value) + sums.difference * reciprocal(sums.weight);
    if (!(sums.weight > kFaintWeight && is_finite(mean))) mean = careful_mean(center, x_step, y_step);
    if (mean != mean) return keep(x, y);
    write(x, y, map.step == sizeof(float) ? std::bit_cast<unsigned>(mean) : rounded_bits(mean));
  }

 private:
  CUDAIMAGE_HOST_DEVICE unsigned map_bits(int x, int y) const {
    const uint8_t* at = map.at(x, y);
    if (map.step == 4) return *reinterpret_cast<const uint32_t*>(at);
    return map.step == 2 ? *reinterpret_cast<const uint16_t*>(at) : *at;
  }

  CUDAIMAGE_HOST_DEVICE float map_value(int x, int y) const {
    const unsigned bits = map_bits(x, y);
    return map.step == sizeof(float) ? std::bit_cast<float>(bits) : based_float(bits) - kWholeNumberBase;
  }

  CUDAIMAGE_HOST_DEVICE void write(int x, int y, unsigned bits) const {
    uint8_t* at = output.at(x, y);
    if (map.step == 4) *reinterpret_cast<uint32_t*>(at) = bits;
    if (map.step == 2) *reinterpret_cast<uint16_t*>(at) = static_cast<uint16_t>(bits);
    if (map.step == 1) *at = static_cast<uint8_t>(bits);
  }

  CUDAIMAGE_HOST_DEVICE void keep(int x, int y) const { write(x, y, map_bits(x, y)); }

  // In double precision, for a hole whose neighbours all have another colour, and for values whose sums
  // overflow. NaN if no tap has a weight.
  __attribute__((noinline)) __host__ __device__ float careful_mean(const JointPixel* center, int x_step,
                                                                   int y_step) const {
    constexpr double kUnderflow = 745.13;  // exp(-745.13) is the last double above 0
    constexpr double kLift = 300;          // a common factor that gives such weights their full precision
    double weights = 0, sum = 0;
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        const JointPixel tap = center[dx * x_step + dy * y_step];
        if (tap.is_hole()) continue;
        const double color = add_byte_distances(0, tap.guide, center->guide);
        const double value = center->is_hole() ? 0 : double{tap.value} - center->value;
        const double fall =
            (dx * dx + dy * dy) * space_factor + color * color * guide_factor + value * value * value_factor;
        if (fall > kUnderflow) continue;
        const double weight = exp(kLift - fall);
        weights += weight;
        sum += weight * tap.value;
      }
    }
    return weights > 0 ? static_cast<float>(sum / weights) : std::numeric_limits<float>::quiet_NaN();
  }
};

void joint_filter_in_tiles(const JointJob& job, Stream& stream);
void joint_filter_on_cpu(const JointJob& job);

}  // namespace cudaimage::bilateral_detail
