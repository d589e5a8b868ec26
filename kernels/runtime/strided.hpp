#pragma once

#include "kernels/runtime/stream.hpp"

namespace cudaimage {

// The samples of a packed picture, at any distances in bytes.
struct StridedSamples {
  const uint8_t* data;
  ptrdiff_t row_stride, pixel_stride, channel_stride;
  bool on_device;
};

// `to` has one plane, in its aligned layout. Host memory may change once this has returned.
void copy_strided(const ImageView& to, const StridedSamples& from, Stream& stream);

// Between two places in host memory, on all cores.
void copy_on_host(const ImageView& to, const StridedSamples& from);

}  // namespace cudaimage
