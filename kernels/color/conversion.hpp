// A conversion between 8-bit formats, as both backends carry it out.
#pragma once

#include "kernels/color/backdrop.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage::color {

inline constexpr int kColors = 3;
inline constexpr int kAlpha = 3;
inline constexpr int kOpaque = 255;

// The weights, in quarters, of the pixel before a chroma sample's first, of that one, and of the next.
struct ChromaTaps {
  int shift;
  int quarters[3];
};

struct Conversion {
  int width, height;
  SubsampledView sources[kMaxComponents];  // grey stands in for its own chroma, which the transform ignores
  bool keeps_alpha;
  Backdrop backdrop;
  ColorTransform transform;
  ComponentView targets[kMaxComponents];
  int full_size_targets;  // the rest are subsampled chroma
  bool subsampled;
  ChromaTaps across, down;
};

// From a sum with both directions' ChromaTaps.
CUDAIMAGE_HOST_DEVICE int chroma_mean(int sixteenths) { return (sixteenths + 8) >> 4; }

void convert_on_cpu(const Conversion& conversion);
void convert_on_gpu(const Conversion& conversion, Stream& stream);

}  // namespace cudaimage::color
