// The definitions of the scaling methods and colour encodings, written out in double precision.
#pragma once

#include "kernels/downscale/downscale.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::test {

// Scales each component as a grey picture, to the size that it has in `format`.
Picture reference_scale(const ImageView& input, Format format, int width, int height, ScaleMethod method);

// How far the product may be from reference_scale.
inline int scale_tolerance(ScaleMethod method) {
  return method == ScaleMethod::Area || method == ScaleMethod::Nearest ? 0 : 1;
}

// For BT.601 and BT.709. Chroma is repeated up, and averaged down over the pixels that it stands for.
Picture reference_convert(const ImageView& input, Format format, Colorimetry colorimetry);

}  // namespace cudaimage::test
