#pragma once

#include "kernels/color/backdrop.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage {

// Changes format, depth, matrix and range, from any format but F32LE to one of kConverterFormats of the same
// size. Where only the input has alpha, it is laid on `background`, or without one its alpha is ignored.
// Chroma is averaged down to the output's siting, but only repeated up: scale it first.
void convert(const ImageView& input, const ImageView& output, std::optional<uint32_t> background,
             Workspace& workspace);

// For a picture that was filtered as 16-bit words: makes each a value that its format has.
void settle_depth(const ImageView& image, Stream& stream);

}  // namespace cudaimage
