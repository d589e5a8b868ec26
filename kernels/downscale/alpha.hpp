// Weighing colours by alpha before they are scaled, and undoing it after, with Pillow's rounding.
#pragma once

#include "kernels/core/floats.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage::scaling {

// A pixel is a little-endian word, with its alpha from this bit on.
inline int alpha_shift_of(const ImageView& image) { return 8 * image.info().components[3].offset; }

// The even and the odd bytes of a pixel, with room to add a few.
struct SplitPixel {
  static constexpr uint32_t kLowBytes = 0x00ff00ff;

  uint32_t evens, odds;
};

CUDAIMAGE_HOST_DEVICE uint32_t odd_bytes(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __byte_perm(word, 0, 0x4341);
#else
  return word >> 8 & SplitPixel::kLowBytes;
#endif
}

CUDAIMAGE_HOST_DEVICE SplitPixel split(uint32_t pixel) {
  return {pixel & SplitPixel::kLowBytes, odd_bytes(pixel)};
}

CUDAIMAGE_HOST_DEVICE SplitPixel split_and_premultiplied(uint32_t pixel, int alpha_shift) {
  const uint32_t alpha = pixel >> alpha_shift & 0xff;
  // Two bytes at once, each times alpha / 255 and rounded.
  const auto weighed = [alpha](uint32_t bytes) {
    const uint32_t products = bytes * alpha + 0x00800080;
    return odd_bytes(products + odd_bytes(products));
  };
  const SplitPixel opaque = split(pixel | 0xffU << alpha_shift);
  return {weighed(opaque.evens), weighed(opaque.odds)};
}

CUDAIMAGE_HOST_DEVICE uint32_t premultiplied(uint32_t pixel, int alpha_shift) {
  const SplitPixel weighed = split_and_premultiplied(pixel, alpha_shift);
  return weighed.evens | weighed.odds << 8;
}

CUDAIMAGE_HOST_DEVICE uint32_t unpremultiplied(uint32_t pixel, int alpha_shift) {
  const uint32_t alpha = pixel >> alpha_shift & 0xff;
  if (alpha == 0) return pixel;
  // A little more than 255 / alpha, with 24 bits of fraction, gives the quotient of each colour up to alpha.
  const auto factor = static_cast<uint32_t>(255 * 0x1.00001p24F * reciprocal(static_cast<float>(alpha)));
  const auto on_top = [&](int shift) {
    return shift == alpha_shift ? pixel << (24 - shift) : clamp(pixel >> shift & 0xff, 0U, alpha) * factor;
  };
#ifdef __CUDA_ARCH__
  return __byte_perm(__byte_perm(on_top(0), on_top(8), 0x73), __byte_perm(on_top(16), on_top(24), 0x73),
                     0x5410);
#else
  return on_top(0) >> 24 | on_top(8) >> 24 << 8 | on_top(16) >> 24 << 16 | on_top(24) >> 24 << 24;
#endif
}

enum class AlphaStep { Premultiply, Unpremultiply };

// The pictures have one size and one format with alpha. They may be the same.
void apply_alpha_on_cpu(AlphaStep step, const ImageView& input, const ImageView& output);
void apply_alpha_on_gpu(AlphaStep step, const ImageView& input, const ImageView& output, Stream& stream);

// For a picture in host memory.
bool is_opaque(const ImageView& image);

}  // namespace cudaimage::scaling
