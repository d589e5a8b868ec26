// Quarter turns and mirrorings.
#pragma once

#include "kernels/core/flips.hpp"
#include "kernels/core/image.hpp"

namespace cudaimage {

class Stream;

// `output` has the turned size, and the input's format or, for YUV whose sides swap, planar 4:4:4 of its
// depth. Where the turn moves chroma off its grid, each sample is the mean over the pixels that it stands
// for.
void turn_picture(const ImageView& input, const ImageView& output, const Flips& turn, Stream& stream);

}  // namespace cudaimage
