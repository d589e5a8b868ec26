// The definitions of the scaling methods and colour encodings, written out in double precision.
#pragma once

#include "kernels/downscale/downscale.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::test {

// Scales each component, with its samples at the centres of their pixels. Colours are weighed by alpha.
Picture reference_scale(const ImageView& input, Format format, int width, int height, ScaleMethod method);

// The same for each field of a picture without alpha.
Picture reference_scale_fields(const ImageView& input, int width, int height, ScaleMethod method);

// Empty if `actual` is as near to reference_scale's result as the method promises.
std::string scale_difference(const ImageView& actual, const ImageView& expected, ScaleMethod method);

// Each chroma sample is the mean over the pixels that it stands for.
Picture reference_turn(const ImageView& input, const Flips& turn);

// Opaque, in the same format.
Picture on_background(const ImageView& input, uint32_t argb = 0xffffffff);

// For BT.601 and BT.709. Chroma is repeated up, and averaged down over the pixels that it stands for.
Picture reference_convert(const ImageView& input, Format format, Colorimetry colorimetry);

}  // namespace cudaimage::test
