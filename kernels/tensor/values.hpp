// The values of a tensor, as bits.
#pragma once

#include <bit>

#include "cudaimage/tensor.hpp"
#include "kernels/core/math.hpp"

namespace cudaimage::tensor {

// Both round to the nearest, and halves to the even side.
CUDAIMAGE_HOST_DEVICE uint32_t bfloat16_bits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

CUDAIMAGE_HOST_DEVICE uint32_t float16_bits(float value) {
  constexpr uint32_t kInfinity = 0x7c00, kExponentGap = (127 - 15) << 23;
  const uint32_t sign = std::bit_cast<uint32_t>(value) >> 16 & 0x8000,
                 size = std::bit_cast<uint32_t>(value) & 0x7fffffff;
  // Beside a half, a float's last bit is worth that of a subnormal float16.
  if (std::bit_cast<float>(size) < 0x1p-14F)
    return sign | (std::bit_cast<uint32_t>(std::bit_cast<float>(size) + 0.5F) & 0x7ff);
  const uint32_t rounded = (size - kExponentGap + 0xfff + (size >> 13 & 1)) >> 13;
  return sign | (rounded < kInfinity ? rounded : kInfinity);
}

// In the order and the precision of torchvision's ToTensor and Normalize.
CUDAIMAGE_HOST_DEVICE uint32_t value_bits(const Settings& settings, int channel, int sample) {
  if (settings.type == Type::Uint8) return sample;
  const float value =
      (static_cast<float>(sample) / 255 - settings.mean[channel]) / settings.deviation[channel];
  if (settings.type == Type::Float32) return std::bit_cast<uint32_t>(value);
  return settings.type == Type::Float16 ? float16_bits(value) : bfloat16_bits(value);
}

}  // namespace cudaimage::tensor
