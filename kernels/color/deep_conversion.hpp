// A conversion from or to more than 8 bits. The GPU takes a pixel at a time.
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
    if (target_count > kAlpha)
      store(kAlpha, x, y, keeps_alpha ? alpha_of(load(kAlpha, x, y)) : target_depth.white());
    if (!subsampled || x % 2 != 0 || y % (1 << down.shift) != 0) return;
    if (y >> down.shift >= targets[1].view.height) return;  // a bottom field may lack its last row
    const float means[] = {chroma_mean(0, x, y), chroma_mean(1, x, y), chroma_mean(2, x, y)};
    for (int index = 1; index < kColors; ++index) write(index, x / 2, y >> down.shift, means);
  }

  CUDAIMAGE_HOST_DEVICE int apply(int component, float first, float second, float third) const {
    const float* row = rows[component];
    return rounded(fmaf(row[0], first, fmaf(row[1], second, fmaf(row[2], third, row[3]))));
  }

  CUDAIMAGE_HOST_DEVICE int alpha_of(int source_alpha) const {
    return rounded(whole_float(source_alpha) * whole_float(target_depth.white()) /
                   whole_float(source_depth.white()));
  }

 private:
  // What is rounded toward zero and not down is clipped anyway.
  CUDAIMAGE_HOST_DEVICE int rounded(float value) const {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings)
    return clamp(static_cast<int>(value + 0.5F), 0, target_depth.white());
  }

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
    store(component, x, y, apply(component, from[0], from[1], from[2]));
  }

  CUDAIMAGE_HOST_DEVICE void store(int component, int x, int y, int value) const {
    target_depth.store(targets[component].view.at(x, y), value);
  }
};

void convert_on_cpu(const DeepConversion& conversion);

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
