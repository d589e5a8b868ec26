// The definitions of the scaling methods and colour encodings, written out in double precision.
#pragma once

#include "kernels/downscale/downscale.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::test {

// Scales each component as a grey picture, to the size that it has in `format`. Colours are weighed by alpha.
Picture reference_scale(const ImageView& input, Format format, int width, int height, ScaleMethod method);

// Empty if `actual` is as near to reference_scale's result as the method promises.
std::string scale_difference(const ImageView& actual, const ImageView& expected, ScaleMethod method);

// For BT.601 and BT.709. Chroma is repeated up, and averaged down over the pixels that it stands for.
Picture reference_convert(const ImageView& input, Format format, Colorimetry colorimetry);

}  // namespace cudaimage::test
