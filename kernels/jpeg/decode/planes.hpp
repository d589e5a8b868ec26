#pragma once

#include <array>

#include "kernels/core/buffer.hpp"
#include "kernels/core/image.hpp"
#include "kernels/jpeg/decode/frame.hpp"

namespace cudaimage::jpeg {

// A file's components as they leave the IDCT. Rows are aligned to 32 bytes and hold whole MCUs.
using Planes = std::array<ComponentView, kMaxComponents>;

size_t planes_size(const Frame& frame);
Planes planes_at(uint8_t* memory, const Frame& frame);

inline Planes reserve_planes(Buffer& buffer, const Frame& frame) {
  buffer.reserve(planes_size(frame));
  return planes_at(buffer.data(), frame);
}

}  // namespace cudaimage::jpeg
