#pragma once

#include <span>

#include "cudaimage/options.hpp"
#include "kernels/color/bars.hpp"

namespace cudaimage {

inline constexpr int kMinMaskBlock = 2, kMaxMaskBlock = 1024;

struct MaskSettings {
  MaskMode mode = MaskMode::Solid;
  uint32_t color = kOpaqueBlack;
  int block = 16;  // in pixels from a region's corner, and rounded up to the chroma grid
  // Each field is a picture of its own, and the grid is twice as high.
  bool interlaced = false;
};

// The smallest part that can be hidden on its own: a step of the chroma grid, or a block.
Rectangle mask_cell(Format format, int height, const MaskSettings& settings);

// Hides the regions of `image`, which has one of kFilterFormats, in place and one after another. Each is cut
// to the picture, and rounded outward to the chroma grid.
void mask(const ImageView& image, std::span<const Rectangle> regions, const MaskSettings& settings,
          Workspace& workspace);

}  // namespace cudaimage
