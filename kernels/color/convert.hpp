#pragma once

#include "kernels/core/image.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage {

// Changes format, depth, matrix and range, from any format but F32LE to one of kConverterFormats of the same
// size. Alpha is kept where both have it, and is opaque otherwise. Chroma is averaged down to the output's
// siting, but only repeated up: scale it first.
void convert(const ImageView& input, const ImageView& output, Workspace& workspace);

// For a picture that was filtered as 16-bit words: makes each a value that its format has.
void settle_depth(const ImageView& image, Stream& stream);

}  // namespace cudaimage
