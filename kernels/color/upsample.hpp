// libjpeg-turbo's upsampling, on runs of pixels in one row.
#pragma once

#include "kernels/core/image.hpp"

namespace cudaimage::color {

inline constexpr int kRunPixels = 8;

struct SampleRun {
  int samples[kRunPixels];
};

// A decoded plane, and by how much it must grow.
struct Upsampler {
  // The three triangle filters are libjpeg's "fancy" ones.
  enum class Method { None, TriangleAcross, TriangleDown, TriangleBoth, Repeat };

  ComponentView plane;
  Method method;
  int from_x, to_x, from_y, to_y;  // `from` samples become `to` pixels

  // `x` is a multiple of kRunPixels. Pixels past the right edge have no meaning.
  CUDAIMAGE_HOST_DEVICE SampleRun run(int x, int y) const {
    switch (method) {
      case Method::None:
        return load(x, y);
      case Method::TriangleAcross:
        return triangle_across(x, y);
      case Method::TriangleDown:
        return triangle_down(x, y);
      case Method::TriangleBoth:
        return triangle_both(x, y);
      case Method::Repeat:
        break;
    }
    SampleRun result;
    const uint8_t* row = plane.at(0, y * from_y / to_y);
#pragma unroll
    for (int pixel = 0; pixel < kRunPixels; ++pixel)
      result.samples[pixel] = row[column((x + pixel) * from_x / to_x)];
    return result;
  }

 private:
  // The samples under a run that is doubled across, and one more on either side.
  static constexpr int kWindow = kRunPixels / 2 + 2;

  CUDAIMAGE_HOST_DEVICE int column(int x) const { return clamp(x, 0, plane.width - 1); }

  // The second nearest row of samples to row `y` of a picture of twice their height.
  CUDAIMAGE_HOST_DEVICE int farther_row(int y) const {
    return clamp(y / 2 + (y % 2 ? 1 : -1), 0, plane.height - 1);
  }

  CUDAIMAGE_HOST_DEVICE SampleRun load(int x, int y) const {
    const uint64_t bytes = *reinterpret_cast<const uint64_t*>(plane.data + y * plane.stride + x);
    SampleRun result;
#pragma unroll
    for (int pixel = 0; pixel < kRunPixels; ++pixel) result.samples[pixel] = uint8_t(bytes >> 8 * pixel);
    return result;
  }

  CUDAIMAGE_HOST_DEVICE static SampleRun spread(const int (&window)[kWindow], int even_bias, int odd_bias,
                                                int shift) {
    SampleRun result;
#pragma unroll
    for (int pair = 0; pair < kRunPixels / 2; ++pair) {
      result.samples[2 * pair] = (3 * window[pair + 1] + window[pair] + even_bias) >> shift;
      result.samples[2 * pair + 1] = (3 * window[pair + 1] + window[pair + 2] + odd_bias) >> shift;
    }
    return result;
  }

  CUDAIMAGE_HOST_DEVICE SampleRun triangle_across(int x, int y) const {
    const uint8_t* row = plane.at(0, y);
    int window[kWindow];
#pragma unroll
    for (int index = 0; index < kWindow; ++index) window[index] = row[column(x / 2 - 1 + index)];
    return spread(window, 1, 2, 2);
  }

  CUDAIMAGE_HOST_DEVICE SampleRun triangle_down(int x, int y) const {
    SampleRun result = load(x, y / 2);
    const SampleRun farther = load(x, farther_row(y));
#pragma unroll
    for (int pixel = 0; pixel < kRunPixels; ++pixel) {
      result.samples[pixel] = (3 * result.samples[pixel] + farther.samples[pixel] + 1 + y % 2) >> 2;
    }
    return result;
  }

  CUDAIMAGE_HOST_DEVICE SampleRun triangle_both(int x, int y) const {
    const uint8_t* nearer = plane.at(0, y / 2);
    const uint8_t* farther = plane.at(0, farther_row(y));
    int window[kWindow];
#pragma unroll
    for (int index = 0; index < kWindow; ++index) {
      const int at = column(x / 2 - 1 + index);
      window[index] = 3 * nearer[at] + farther[at];
    }
    return spread(window, 8, 7, 4);
  }
};

}  // namespace cudaimage::color
