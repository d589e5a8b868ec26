// Laying a transparent picture on a plain colour.
#pragma once

#include <optional>

#include "kernels/core/image.hpp"

namespace cudaimage {

namespace color {

struct Backdrop {
  bool is_used = false;
  uint32_t samples[3] = {};  // red, green and blue, in the picture's range and depth

  Backdrop() = default;

  // `argb` is in full range, and its alpha does not count. A picture without alpha needs none.
  Backdrop(const ImageView& image, std::optional<uint32_t> argb) : is_used(argb && image.info().has_alpha) {
    const Depth& depth = image.info().depth;
    const uint32_t span = image.colorimetry.full_range ? depth.white() : 219 << (depth.bits - 8);
    for (int index = 0; is_used && index < 3; ++index)
      samples[index] = image.black(index) + ((argb.value_or(0) >> (16 - 8 * index) & 255) * span + 127) / 255;
  }

  // Rounded to the nearest, as by Pillow's paste.
  CUDAIMAGE_HOST_DEVICE uint32_t under(int component, uint32_t sample, uint32_t alpha,
                                       uint32_t opaque = 255) const {
    return (sample * alpha + samples[component] * (opaque - alpha) + opaque / 2) / opaque;
  }
};

}  // namespace color
}  // namespace cudaimage
