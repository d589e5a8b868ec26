// The first stage: from any input to the file's own colours and subsampling, on either backend.
#pragma once

#include "kernels/jpeg/encode/frame.hpp"
#include "kernels/runtime/scratch.hpp"

namespace cudaimage::jpeg::encoder {

// Gives the frame its planes: the image's own where those will do, and else new ones in `scratch`.
// A picture with alpha is laid on `background`.
void fill_planes(Frame& frame, const ImageView& image, uint32_t background, Scratch& scratch, Stream& stream);

}  // namespace cudaimage::jpeg::encoder
