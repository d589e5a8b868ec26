#pragma once

#include "kernels/core/image.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage {

// Changes format, matrix and range, from one of kFilterFormats to one of kOutputFormats of the same size.
// Alpha is kept where both have it, and is opaque otherwise. Chroma is averaged down to the output's siting,
// but only repeated up: scale it first.
void convert(const ImageView& input, const ImageView& output, Workspace& workspace);

}  // namespace cudaimage
