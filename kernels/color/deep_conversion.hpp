// A conversion from or to more than 8 bits. It takes one sample at a time, on both backends.
#pragma once

#include <cmath>

#include "kernels/color/conversion.hpp"
#include "kernels/core/floats.hpp"

namespace cudaimage::color {

struct DeepConversion {
  int width, height;
  Depth source_depth, target_depth;
  SubsampledView sources[kMaxComponents], targets[kMaxComponents];
  int target_count;
  bool keeps_alpha;
  float rows[kColors][4];  // three factors, then the offset
  ChromaTaps across, down;
  Backdrop backdrop;

  // Writes all the samples that lie at a pixel.
  CUDAIMAGE_HOST_DEVICE void convert_pixel(int x, int y) const {
    const float colors[] = {read(0, x, y), read(1, x, y), read(2, x, y)};
    const bool subsampled = across.shift > 0;
    for (int index = 0; index < (subsampled || target_count == 1 ? 1 : kColors); ++index)
      write(index, x, y, colors);
    if (target_count > kAlpha) {
      const float opaque = whole_float(target_depth.white());
      const float alpha =
          keeps_alpha ? whole_float(load(kAlpha, x, y)) * opaque / whole_float(source_depth.white()) : opaque;
      store(kAlpha, x, y, alpha);
    }
    if (!subsampled || x % 2 != 0 || y % (1 << down.shift) != 0) return;
    if (y >> down.shift >= targets[1].view.height) return;  // a bottom field may lack its last row
    const float means[] = {chroma_mean(0, x, y), chroma_mean(1, x, y), chroma_mean(2, x, y)};
    for (int index = 1; index < kColors; ++index) write(index, x / 2, y >> down.shift, means);
  }

 private:
  CUDAIMAGE_HOST_DEVICE int load(int component, int x, int y) const {
    const SubsampledView& source = sources[component];
    const int row = clamp(y >> source.shift_y, 0, source.view.height - 1);
    return source_depth.load(source.view.at(x >> source.shift_x, row));
  }

  CUDAIMAGE_HOST_DEVICE float read(int component, int x, int y) const {
    const int sample = load(component, x, y);
    if (!backdrop.is_used) return whole_float(sample);
    return whole_float(
        static_cast<int>(backdrop.under(component, sample, load(kAlpha, x, y), source_depth.white())));
  }

  CUDAIMAGE_HOST_DEVICE float chroma_mean(int component, int x, int y) const {
    float sum = 0;
    for (int tap = 0; tap < 9; ++tap) {
      const int weight = down.quarters[tap / 3] * across.quarters[tap % 3];
      if (weight == 0) continue;
      sum += whole_float(weight) *
             read(component, clamp(x + tap % 3 - 1, 0, width - 1), clamp(y + tap / 3 - 1, 0, height - 1));
    }
    return sum / 16;
  }

  CUDAIMAGE_HOST_DEVICE void write(int component, int x, int y, const float (&from)[kColors]) const {
    const float* row = rows[component];
    store(component, x, y, fmaf(row[0], from[0], fmaf(row[1], from[1], fmaf(row[2], from[2], row[3]))));
  }

  CUDAIMAGE_HOST_DEVICE void store(int component, int x, int y, float value) const {
    target_depth.store(targets[component].view.at(x, y),
                       clamp(static_cast<int>(floorf(value + 0.5F)), 0, target_depth.white()));
  }
};

// Rounds words to the steps of their depth, and clips them to its range.
struct DepthSettling {
  Plane plane;
  int width, height;  // in words
  Depth depth;

  CUDAIMAGE_HOST_DEVICE void convert_pixel(int x, int y) const {
    uint8_t* at = plane.data + y * plane.stride + 2 * x;
    const int rounded = (*reinterpret_cast<uint16_t*>(at) + (1 << depth.shift) / 2) >> depth.shift;
    depth.store(at, clamp(rounded, 0, depth.white()));
  }
};

}  // namespace cudaimage::color
