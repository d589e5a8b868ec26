// From any input to a JPEG's own colours and subsampling, with libjpeg-turbo's samples.
#pragma once

#include "kernels/color/backdrop.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage::color {

struct JfifPlanes {
  int component_count;
  int luma_across, luma_down;  // luma samples for each chroma sample
  ComponentView planes[3];     // a multiple of four wide, and filled past the picture's edges
};

// Whether the samples are full-range, and BT.601 if they are YUV.
bool has_jfif_colors(const ImageView& image);

// A picture with alpha is laid on `background`.
void convert_to_planes(const ImageView& image, const JfifPlanes& target, uint32_t background, Stream& stream);

}  // namespace cudaimage::color
