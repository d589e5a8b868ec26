// The first stage: from any input to the file's own colours and subsampling, on either backend.
#pragma once

#include "kernels/jpeg/encode/frame.hpp"
#include "kernels/runtime/scratch.hpp"

namespace cudaimage::jpeg::encoder {

// The frame to encode. Its planes are the image's own where those will do, and else are made in `scratch`.
Frame prepare_frame(const ImageView& image, const EncodeOptions& settings, Scratch& scratch, Stream& stream);

}  // namespace cudaimage::jpeg::encoder
