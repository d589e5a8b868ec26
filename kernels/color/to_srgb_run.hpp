// Takes one run of pixels through a ProfileTable.
#pragma once

#include "kernels/color/from_planes_run.hpp"
#include "kernels/color/profile.hpp"

namespace cudaimage::color {

struct Channels {
  int values[kMaxComponents];
};

CUDAIMAGE_HOST_DEVICE Channels add_shares(const int32_t* table, const Channels& pixel) {
  constexpr int kShift = ProfileTable::kShareBits - ProfileTable::kLinearBits;
  Channels result{};
  for (int part = 0; part < 3; ++part) {
    int sum = 1 << (kShift - 1);
    for (int channel = 0; channel < 3; ++channel)
      sum += table[(channel * 256 + pixel.values[channel]) * 3 + part];
    result.values[part] =
        table[ProfileTable::kCurveAt + clamp(sum >> kShift, 0, 1 << ProfileTable::kLinearBits)];
  }
  return result;
}

// One axis of a grid's cell: how far the next node is in words, and how far the pixel is toward it, of 255.
struct GridAxis {
  int step, fraction;
};

// Weighs the corners of the tetrahedron that holds the pixel. `axes` has the largest fraction first.
CUDAIMAGE_HOST_DEVICE void add_corners(const int32_t* corner, const GridAxis* axes, int weight,
                                       Channels& sums) {
  int left = 255;
  for (int index = 0; index <= 3; ++index) {
    const int fraction = index < 3 ? axes[index].fraction : 0;
    for (int part = 0; part < 3; ++part)
      sums.values[part] += (*corner >> 8 * part & 255) * (left - fraction) * weight;
    left = fraction;
    if (index < 3) corner += axes[index].step;
  }
}

// As LittleCMS: tetrahedra over the last three channels, and a line along the first of four.
CUDAIMAGE_HOST_DEVICE Channels interpolate(const int32_t* table, int side, int channels,
                                           const Channels& pixel) {
  GridAxis axes[kMaxComponents] = {};
  for (int index = 0, step = 1; index < channels; ++index, step *= side) {
    const int place = pixel.values[channels - 1 - index] * (side - 1);
    table += place / 255 * step;
    axes[index] = {place % 255 > 0 ? step : 0, place % 255};
  }
  for (int pass = 0; pass < 3; ++pass) {
    const int first = pass % 2;
    const GridAxis one = axes[first], other = axes[first + 1];
    if (one.fraction >= other.fraction) continue;
    axes[first] = other;
    axes[first + 1] = one;
  }
  Channels sums{};
  add_corners(table, axes, 255 - axes[3].fraction, sums);
  if (axes[3].fraction > 0) add_corners(table + axes[3].step, axes, axes[3].fraction, sums);
  for (int& sum : sums.values) sum = (sum + 255 * 255 / 2) / (255 * 255);
  return sums;
}

CUDAIMAGE_HOST_DEVICE void convert_srgb_run(const SrgbConversion& conversion, int x, int y) {
  const RgbSource& source = conversion.source;
  const bool inks = has_inks(source.color_space);
  RgbRun run = read_three_channels(source, x, y);
  const SampleRun black = inks ? source.planes[3].run(x, y) : neutral_run();
  const int inversion = source.color_space == ColorSpace::Cmyk ? 255 : 0;  // files store inks inverted
  for (int index = 0; index < kRunPixels; ++index) {
    Channels pixel{{0, 0, 0, black.samples[index] ^ 255}};
    for (int channel = 0; channel < 3; ++channel)
      pixel.values[channel] = run.channels[channel].samples[index] ^ inversion;
    pixel = conversion.grid_side > 0
                ? interpolate(conversion.table, conversion.grid_side, inks ? 4 : 3, pixel)
                : add_shares(conversion.table, pixel);
    for (int channel = 0; channel < 3; ++channel)
      run.channels[channel].samples[index] = pixel.values[channel];
  }
  for (int channel = 0; channel < conversion.plane_count; ++channel)
    store_run<1>(conversion.planes[channel], x, y, run.channels[channel]);
}

}  // namespace cudaimage::color
