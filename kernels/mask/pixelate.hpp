#pragma once

#include <span>

#include "kernels/runtime/stream.hpp"

namespace cudaimage {

// Gives each block of each area its mean. The areas and the block's sides lie on the chroma grid, or end at
// the picture's edge.
void pixelate(const ImageView& image, std::span<const Rectangle> areas, int block_width, int block_height,
              Stream& stream);

}  // namespace cudaimage
