#pragma once

#include "kernels/core/image.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage {

// Makes all of `image` around `content` black and opaque. Each edge of `content` lies on the chroma grid or
// on the picture's edge.
void fill_bars(const ImageView& image, const Rectangle& content, Workspace& workspace);

// Opaque, too.
void fill_grey(const ImageView& image, Workspace& workspace);

}  // namespace cudaimage
