#pragma once

#include <span>

#include "kernels/core/image.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage {

// A colour replaces the pixels, and its alpha counts only where they have one.
// Each edge of an area lies on the chroma grid or on the picture's edge.
void fill_areas(const ImageView& image, std::span<const Rectangle> areas, uint32_t color,
                Workspace& workspace);

// The same for all of `image` around `content`.
void fill_bars(const ImageView& image, const Rectangle& content, uint32_t color, Workspace& workspace);

// Mid-grey and opaque.
void fill_grey(const ImageView& image, Workspace& workspace);

}  // namespace cudaimage
