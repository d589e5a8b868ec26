#pragma once

#include "kernels/core/image.hpp"

namespace cudaimage::color {

// Multiplies the colours of RGBA64_LE by their alpha, or divides them. The planes may be the same.
struct DeepAlpha {
  Plane input, output;
  int width, height;
  bool multiplies;

  CUDAIMAGE_HOST_DEVICE void convert_pixel(int x, int y) const {
    constexpr uint32_t kOpaque = 65535;
    const auto* from = reinterpret_cast<const uint16_t*>(input.data + y * input.stride) + 4 * x;
    auto* to = reinterpret_cast<uint16_t*>(output.data + y * output.stride) + 4 * x;
    const uint32_t alpha = from[3];
    for (int index = 0; index < 3; ++index) {
      uint32_t color = from[index];
      if (multiplies) color = (color * alpha + kOpaque / 2) / kOpaque;
      if (!multiplies && alpha > 0) color = clamp((color * kOpaque + alpha / 2) / alpha, 0U, kOpaque);
      to[index] = static_cast<uint16_t>(color);
    }
    to[3] = static_cast<uint16_t>(alpha);
  }
};

}  // namespace cudaimage::color
