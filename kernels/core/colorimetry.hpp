#pragma once

#include "kernels/core/format.hpp"
#include "kernels/core/math.hpp"

namespace cudaimage {

// An affine map between two 8-bit colour encodings, in 16.16 fixed point.
struct ColorTransform {
  int32_t rows[3][4];  // three factors, then the offset with the rounding half in it

  CUDAIMAGE_HOST_DEVICE int apply(int component, int first, int second, int third) const {
    const int32_t* row = rows[component];
    return clamp((row[0] * first + row[1] * second + row[2] * third + row[3]) >> 16, 0, 255);
  }
};

struct ColorEncoding {
  ColorModel model;
  Colorimetry colorimetry;
  int bits = 8;
};

// Three factors and an offset for each component.
using AffineMap = std::array<std::array<double, 4>, 3>;
AffineMap color_map(const ColorEncoding& from, const ColorEncoding& to);

// Grey counts as YUV with neutral chroma: its second and third inputs are ignored.
ColorTransform color_transform(ColorModel from_model, const Colorimetry& from, ColorModel to_model,
                               const Colorimetry& to);

}  // namespace cudaimage
