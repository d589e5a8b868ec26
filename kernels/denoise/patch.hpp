// Small squares of samples, which one thread reads and holds in registers.
#pragma once

#include <algorithm>

#include "kernels/core/floats.hpp"
#include "kernels/denoise/frame.hpp"

namespace cudaimage::denoising {

template <int kSide>
struct Patch {
  float at[kSide][kSide];

  // Calls visit(x, y) for each sample.
  template <class Visit>
  static CUDAIMAGE_HOST_DEVICE void each(Visit visit) {
    CUDAIMAGE_UNROLL
    for (int y = 0; y < kSide; ++y) {
      CUDAIMAGE_UNROLL
      for (int x = 0; x < kSide; ++x) visit(x, y);
    }
  }

  CUDAIMAGE_HOST_DEVICE float mean() const {
    float sum = 0;
    each([&](int x, int y) { sum += at[y][x]; });
    return sum * (1.0F / (kSide * kSide));
  }
};

CUDAIMAGE_HOST_DEVICE float squared(float value) { return value * value; }

// Without the care for the last bit, which costs a GPU a subroutine.
CUDAIMAGE_HOST_DEVICE float square_root(float value) {
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return sqrtf(value);
#endif
}

CUDAIMAGE_HOST_DEVICE int nearest_whole(float value) { return static_cast<int>(floorf(value + 0.5F)); }

// Where a Zero border is read, the samples are `black`.
struct Outside {
  Border border = Border::Replicate;
  float black = 0;
};

#ifdef __CUDA_ARCH__
// A load and a conversion for each sample would keep the GPU's load unit busier than its arithmetic.
template <int kSide, class Sample>
__device__ __forceinline__ Patch<kSide> read_words(const uint8_t* corner, ptrdiff_t stride) {
  constexpr int kInWord = 4 / sizeof(Sample);
  Patch<kSide> patch;
  patch.each([&](int x, int y) {
    const uint32_t word = reinterpret_cast<const uint32_t*>(corner + y * stride)[x / kInWord];
    const uint32_t selector = sizeof(Sample) == 1 ? 0x7440 + x % 4 : 0x7410 + x % 2 * 0x22;
    patch.at[y][x] = __uint_as_float(__byte_perm(word, kWholeNumberBits, selector)) - kWholeNumberBase;
  });
  return patch;
}
#endif

// kStep is the view's step, or 0 if that is not known.
template <int kSide, class Sample, int kStep>
CUDAIMAGE_HOST_DEVICE Patch<kSide> read_inside(const ComponentView& view, int left, int top) {
  const uint8_t* corner = view.at(left, top);
#ifdef __CUDA_ARCH__
  if constexpr (kStep == sizeof(Sample) && kSide * sizeof(Sample) % 4 == 0) {
    if (is_aligned(corner, 4) && view.stride % 4 == 0) return read_words<kSide, Sample>(corner, view.stride);
  }
#endif
  const int step = kStep > 0 ? kStep : view.step;
  Patch<kSide> patch;
  patch.each([&](int x, int y) {
    const uint8_t* row = corner + y * view.stride;
    patch.at[y][x] = whole_float(*reinterpret_cast<const Sample*>(row + x * step));
  });
  return patch;
}

template <int kSide, class Sample>
CUDAIMAGE_HOST_DEVICE Patch<kSide> read_anywhere(const ComponentView& view, int left, int top,
                                                 Outside outside) {
  int columns[kSide], rows[kSide];
  CUDAIMAGE_UNROLL
  for (int index = 0; index < kSide; ++index) {
    columns[index] = border_position(left + index, view.width, outside.border);
    rows[index] = border_position(top + index, view.height, outside.border);
  }
  Patch<kSide> patch;
  patch.each([&](int x, int y) {
    const uint8_t* row = view.at(0, std::max(rows[y], 0));
    const float sample =
        whole_float(*reinterpret_cast<const Sample*>(row + std::max(columns[x], 0) * view.step));
    patch.at[y][x] = (columns[x] | rows[y]) < 0 ? outside.black : sample;
  });
  return patch;
}

template <int kSide>
CUDAIMAGE_HOST_DEVICE bool lies_inside(const ComponentView& view, int left, int top) {
  return left >= 0 && top >= 0 && left + kSide <= view.width && top + kSide <= view.height;
}

template <int kSide>
CUDAIMAGE_HOST_DEVICE Patch<kSide> read_picture(const Layers& layers, int layer, int left, int top,
                                                Outside outside = {}) {
  const ComponentView& view = layers.layer[layer].view;
  if (layers.bits > 8) return read_anywhere<kSide, uint16_t>(view, left, top, outside);
  if (view.step == 1 && lies_inside<kSide>(view, left, top))
    return read_inside<kSide, uint8_t, 1>(view, left, top);
  return read_anywhere<kSide, uint8_t>(view, left, top, outside);
}

// In the history's units.
template <int kSide>
CUDAIMAGE_HOST_DEVICE Patch<kSide> read_means(const History& history, const Layers& layers, int layer,
                                              int left, int top, Outside outside = {}) {
  const Grid<uint16_t>& means = history.means[layer];
  const ComponentView& picture = layers.layer[layer].view;
  const ComponentView view{reinterpret_cast<uint8_t*>(means.items), ptrdiff_t{2} * means.width, 2,
                           picture.width, picture.height};
  if (lies_inside<kSide>(view, left, top)) return read_inside<kSide, uint16_t, 2>(view, left, top);
  return read_anywhere<kSide, uint16_t>(view, left, top, outside);
}

// Keys' cubic, a little sharper than Catmull and Rom's, since a history is moved again for each picture.
CUDAIMAGE_HOST_DEVICE void cubic_weights(float part, float (&weights)[4]) {
  constexpr float kSharpness = 0.7F;
  const float rest = 1 - part;
  weights[0] = -kSharpness * part * rest * rest;
  weights[3] = -kSharpness * part * part * rest;
  weights[1] = 1 + part * part * (kSharpness - 3 + (2 - kSharpness) * part);
  weights[2] = 1 - weights[0] - weights[1] - weights[3];
}

// The means that have moved to the cell at `left` and `top`, in the history's units.
CUDAIMAGE_HOST_DEVICE Patch<kCell> read_moved_means(const Frame& frame, int layer, int left, int top,
                                                    Vector motion) {
  const float whole_x = floorf(motion.x), whole_y = floorf(motion.y);
  left += static_cast<int>(whole_x);
  top += static_cast<int>(whole_y);
  if (whole_x == motion.x && whole_y == motion.y)
    return read_means<kCell>(frame.past, frame.layers, layer, left, top);

  const auto around = read_means<kCell + 3>(frame.past, frame.layers, layer, left - 1, top - 1);
  float across[4], down[4];
  cubic_weights(motion.x - whole_x, across);
  cubic_weights(motion.y - whole_y, down);
  Patch<kCell> moved{};
  CUDAIMAGE_UNROLL
  for (int row = 0; row < kCell + 3; ++row) {
    CUDAIMAGE_UNROLL
    for (int x = 0; x < kCell; ++x) {
      const float* taps = &around.at[row][x];
      const float between =
          taps[0] * across[0] + taps[1] * across[1] + taps[2] * across[2] + taps[3] * across[3];
      CUDAIMAGE_UNROLL
      for (int y = 0; y < kCell; ++y) {
        if (row >= y && row < y + 4) moved.at[y][x] += between * down[row - y];
      }
    }
  }
  return moved;
}

}  // namespace cudaimage::denoising
