// Weighing colours by alpha before they are scaled, and undoing it after, with Pillow's rounding.
#pragma once

#include "kernels/runtime/stream.hpp"

namespace cudaimage::scaling {

// A pixel is a little-endian word, with its alpha from this bit on.
inline int alpha_shift_of(const ImageView& image) { return 8 * image.info().components[3].offset; }

CUDAIMAGE_HOST_DEVICE uint32_t premultiplied(uint32_t pixel, int alpha_shift) {
  constexpr uint32_t kEvenBytes = 0x00ff00ff;
  const uint32_t alpha = pixel >> alpha_shift & 0xff;
  // Two bytes at once, each times alpha / 255 and rounded.
  const auto weighed = [alpha](uint32_t bytes) {
    const uint32_t products = (bytes & kEvenBytes) * alpha + 0x00800080;
    return (products + (products >> 8 & kEvenBytes)) >> 8 & kEvenBytes;
  };
  return ((weighed(pixel) | weighed(pixel >> 8) << 8) & ~(0xffU << alpha_shift)) | alpha << alpha_shift;
}

CUDAIMAGE_HOST_DEVICE uint32_t unpremultiplied(uint32_t pixel, int alpha_shift) {
  const uint32_t alpha = pixel >> alpha_shift & 0xff;
  if (alpha == 0 || alpha == 255) return pixel;
  uint32_t result = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    const uint32_t color = clamp(255 * (pixel >> shift & 0xff) / alpha, 0U, 255U);
    result |= (shift == alpha_shift ? alpha : color) << shift;
  }
  return result;
}

enum class AlphaStep { Premultiply, Unpremultiply };

// The pictures have one size and one format with alpha. They may be the same.
void apply_alpha_on_cpu(AlphaStep step, const ImageView& input, const ImageView& output);
void apply_alpha_on_gpu(AlphaStep step, const ImageView& input, const ImageView& output, Stream& stream);

// For a picture in host memory.
bool is_opaque(const ImageView& image);

}  // namespace cudaimage::scaling
