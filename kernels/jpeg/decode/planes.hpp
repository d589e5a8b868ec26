#pragma once

#include <array>

#include "kernels/core/image.hpp"
#include "kernels/jpeg/syntax/frame.hpp"
#include "kernels/runtime/scratch.hpp"

namespace cudaimage::jpeg {

// A file's components as they leave the IDCT or the predictor. Rows are aligned to 32 bytes and hold whole
// MCUs.
using Planes = std::array<ComponentView, kMaxComponents>;

size_t planes_size(const Frame& frame);
Planes reserve_planes(Scratch& buffer, const Frame& frame);

}  // namespace cudaimage::jpeg
