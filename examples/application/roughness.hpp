#pragma once

#include <cuda_runtime.h>

#include <cstddef>

struct RgbaFrame {
  const unsigned char* pixels;  // in device memory
  size_t stride;
  int width, height;
};

// Adds to `total` how much each pixel's green differs from its left neighbour's: a measure of noise and
// detail.
void add_roughness(const RgbaFrame& frame, unsigned long long* total, cudaStream_t stream);
