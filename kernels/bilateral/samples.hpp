// Reading and writing single samples.
//
// That serves every layout and alignment alike. On the GPU it costs little beside the weights, as long as
// neighbouring lanes take neighbouring pixels.
#pragma once

#include "kernels/core/image.hpp"

namespace cudaimage::bilateral_detail {

// As ComponentView::at, in fewer instructions: strides fit 32 bits, and channels share their `step`.
CUDAIMAGE_HOST_DEVICE uint8_t* sample_at(const ComponentView& view, unsigned step, unsigned x, int y) {
  uint8_t* row = view.data + int64_t{y} * static_cast<int>(view.stride);
  return row + size_t{x * step};
}

CUDAIMAGE_HOST_DEVICE unsigned load_bits(const uint8_t* at, int bytes) {
  if (bytes == 4) return *reinterpret_cast<const uint32_t*>(at);
  return bytes == 2 ? *reinterpret_cast<const uint16_t*>(at) : *at;
}

CUDAIMAGE_HOST_DEVICE void store_bits(uint8_t* at, int bytes, unsigned bits) {
  if (bytes == 4) *reinterpret_cast<uint32_t*>(at) = bits;
  if (bytes == 2) *reinterpret_cast<uint16_t*>(at) = static_cast<uint16_t>(bits);
  if (bytes == 1) *at = static_cast<uint8_t>(bits);
}

}  // namespace cudaimage::bilateral_detail
