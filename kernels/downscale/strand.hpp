// One plane or component of a turn, as both backends get it.
#pragma once

#include "kernels/core/image.hpp"

namespace cudaimage::turning {

// The source, along one direction of the target.
struct Walk {
  ptrdiff_t step;
  int last;
  int source_shift, target_shift;  // log2 of the pixels that share a sample
  int phase;                       // pixels that the first source sample lacks: a mirrored odd side has one

  CUDAIMAGE_HOST_DEVICE ptrdiff_t offset(int index) const { return (index < last ? index : last) * step; }
  CUDAIMAGE_HOST_DEVICE int index_of_pixel(int pixel) const {
    const int index = pixel + phase < 0 ? 0 : (pixel + phase) >> source_shift;
    return index < last ? index : last;
  }
  CUDAIMAGE_HOST_DEVICE ptrdiff_t offset_of_pixel(int pixel) const { return index_of_pixel(pixel) * step; }
  bool keeps_samples() const { return source_shift == target_shift && phase == 0; }
};

// The samples of one component, or the pixels of a plane whose components move together.
struct Strand {
  const uint8_t* origin;
  Walk across, down;
  ComponentView target;
  int element_bytes;
  int unused_bits;
  bool resamples;  // a sample is the mean over the pixels that it stands for

  CUDAIMAGE_HOST_DEVICE unsigned mean(unsigned sum) const {
    const int shift = across.target_shift + down.target_shift + unused_bits;
    return (sum + (1U << shift) / 2) >> shift << unused_bits;
  }
};

void turn_on_cpu(Strand strand);

}  // namespace cudaimage::turning
