// libjpeg-turbo's upsampling, on runs of pixels in one row.
#pragma once

#include "kernels/core/image.hpp"

namespace cudaimage::color {

inline constexpr int kRunPixels = 8;

struct SampleRun {
  int samples[kRunPixels];
};

CUDAIMAGE_HOST_DEVICE int triangle(int nearer, int farther) { return 3 * nearer + farther; }

// After one triangle() or two. The rounding alternates between even and odd pixels.
template <int kPasses>
CUDAIMAGE_HOST_DEVICE int triangle_sample(int sum, int odd) {
  return kPasses == 1 ? (sum + 1 + odd) >> 2 : (sum + 8 - odd) >> 4;
}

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

  CUDAIMAGE_HOST_DEVICE int column(int x) const { return clamp(x, 0, plane.width - 1); }

  // The second nearest row of samples to row `y` of a picture of twice their height.
  CUDAIMAGE_HOST_DEVICE int farther_row(int y) const {
    return clamp(y / 2 + (y % 2 ? 1 : -1), 0, plane.height - 1);
  }

 private:
  // The samples under a run that is doubled across, and one more on either side.
  static constexpr int kWindow = kRunPixels / 2 + 2;

  CUDAIMAGE_HOST_DEVICE SampleRun load(int x, int y) const {
    const uint64_t bytes = *reinterpret_cast<const uint64_t*>(plane.data + y * plane.stride + x);
    SampleRun result;
#pragma unroll
    for (int pixel = 0; pixel < kRunPixels; ++pixel) result.samples[pixel] = uint8_t(bytes >> 8 * pixel);
    return result;
  }

  template <int kPasses>
  CUDAIMAGE_HOST_DEVICE static SampleRun spread(const int (&window)[kWindow]) {
    SampleRun result;
#pragma unroll
    for (int pair = 0; pair < kRunPixels / 2; ++pair) {
      result.samples[2 * pair] = triangle_sample<kPasses>(triangle(window[pair + 1], window[pair]), 0);
      result.samples[2 * pair + 1] =
          triangle_sample<kPasses>(triangle(window[pair + 1], window[pair + 2]), 1);
    }
    return result;
  }

  CUDAIMAGE_HOST_DEVICE SampleRun triangle_across(int x, int y) const {
    const uint8_t* row = plane.at(0, y);
    int window[kWindow];
#pragma unroll
    for (int index = 0; index < kWindow; ++index) window[index] = row[column(x / 2 - 1 + index)];
    return spread<1>(window);
  }

  CUDAIMAGE_HOST_DEVICE SampleRun triangle_down(int x, int y) const {
    SampleRun result = load(x, y / 2);
    const SampleRun farther = load(x, farther_row(y));
#pragma unroll
    for (int pixel = 0; pixel < kRunPixels; ++pixel) {
      result.samples[pixel] =
          triangle_sample<1>(triangle(result.samples[pixel], farther.samples[pixel]), y % 2);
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
      window[index] = triangle(nearer[at], farther[at]);
    }
    return spread<2>(window);
  }
};

}  // namespace cudaimage::color
