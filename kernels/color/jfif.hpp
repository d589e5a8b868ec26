// JFIF's colour conversions with libjpeg's constants and rounding, which differ from the exact ones in the
// last bit.
#pragma once

#include "kernels/core/colorimetry.hpp"

namespace cudaimage::color {

// What the planes of a JPEG file hold. Unknown ones, as in a raw camera's lossless file, pass for R, G, B and
// A.
enum class ColorSpace { Grey, YCbCr, Rgb, Cmyk, Ycck, Unknown };

constexpr bool has_luma(ColorSpace space) { return space == ColorSpace::Grey || space == ColorSpace::YCbCr; }

CUDAIMAGE_HOST_DEVICE bool has_inks(ColorSpace space) {
  return space == ColorSpace::Cmyk || space == ColorSpace::Ycck;
}

namespace jfif_colors {

inline constexpr int kOne = 1 << 16, kHalf = kOne / 2, kNeutral = 128;

constexpr int fixed(double value) { return (static_cast<int>(2 * value * kOne) + 1) / 2; }

constexpr ColorTransform to_rgb() {
  const int red = fixed(1.402), blue = fixed(1.772);
  const int green_by_blue = fixed(0.34414), green_by_red = fixed(0.71414);
  return {{{kOne, 0, red, kHalf - kNeutral * red},
           {kOne, -green_by_blue, -green_by_red, kHalf + kNeutral * (green_by_blue + green_by_red)},
           {kOne, blue, 0, kHalf - kNeutral * blue}}};
}

// Chroma rounds halves down, which keeps pure blue and red at 255.
constexpr ColorTransform from_rgb() {
  const int chroma_offset = kNeutral * kOne + kHalf - 1;
  return {{{fixed(0.299), fixed(0.587), fixed(0.114), kHalf},
           {-fixed(0.16874), -fixed(0.33126), kHalf, chroma_offset},
           {kHalf, -fixed(0.41869), -fixed(0.08131), chroma_offset}}};
}

}  // namespace jfif_colors

inline constexpr ColorTransform kJfifToRgb = jfif_colors::to_rgb();
inline constexpr ColorTransform kRgbToJfif = jfif_colors::from_rgb();

}  // namespace cudaimage::color
