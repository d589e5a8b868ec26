// Small squares of samples, which one thread reads and holds in registers.
#pragma once

#include "kernels/denoise/frame.hpp"

namespace cudaimage::denoising {

// Calls visit(0) to visit(kCount - 1), with no loop left, so that arrays stay in registers.
template <int kCount, class Visit>
CUDAIMAGE_HOST_DEVICE void unrolled(Visit visit) {
  CUDAIMAGE_UNROLL_EVERYWHERE
  for (int index = 0; index < kCount; ++index) visit(index);
}

// The place that stands for `position` in a line of `length`.
CUDAIMAGE_HOST_DEVICE int mirrored(int position, int length) {
  const int inward = position < 0 ? -1 - position : position;
  return std::max(inward < length ? inward : 2 * length - 1 - inward, 0);
}

template <int kSide>
struct Patch {
  Row<kSide> rows[kSide];

  template <class RowAt>
  static CUDAIMAGE_HOST_DEVICE Patch of(RowAt row_at) {
    Patch patch;
    unrolled<kSide>([&](int y) { patch.rows[y] = row_at(y); });
    return patch;
  }

  CUDAIMAGE_HOST_DEVICE float mean() const {
    Row<kSide> sums = (rows[0] + rows[1]) + (rows[2] + rows[3]);
    if constexpr (kSide == 8) sums = sums + ((rows[4] + rows[5]) + (rows[6] + rows[7]));
    return sum_of(sums) * (1.0F / (kSide * kSide));
  }
};

// The samples of a component, mirrored at its edges.
struct Samples {
  ComponentView view;
  bool are_deep;

  CUDAIMAGE_HOST_DEVICE bool hold(int left, int top, int side) const {
    return left >= 0 && top >= 0 && left + side <= view.width && top + side <= view.height;
  }

  // Whether rows that begin at `left` can be moved whole.
  CUDAIMAGE_HOST_DEVICE bool are_packed(int left) const {
    const int bytes = are_deep ? 2 : 1;
#ifdef __CUDA_ARCH__
    if (((reinterpret_cast<uintptr_t>(view.at(left, 0)) | view.stride) & (2 * bytes - 1)) != 0) return false;
#endif
    return left >= 0 && view.step == bytes;
  }

  template <int kSide>
  CUDAIMAGE_HOST_DEVICE Patch<kSide> read(int left, int top) const {
    return are_deep ? read_as<kSide, uint16_t>(left, top) : read_as<kSide, uint8_t>(left, top);
  }

  // What lies outside is dropped. The values are in the samples' range.
  CUDAIMAGE_HOST_DEVICE void write(const Patch<kCell>& patch, int left, int top) const {
    are_deep ? write_as<uint16_t>(patch, left, top) : write_as<uint8_t>(patch, left, top);
  }

 private:
  template <int kSide, class Sample>
  CUDAIMAGE_HOST_DEVICE Patch<kSide> read_as(int left, int top) const {
    const bool is_inside = hold(left, top, kSide);
    if (is_inside && are_packed(left)) {
      const uint8_t* corner = view.data + top * view.stride + left * sizeof(Sample);
      return Patch<kSide>::of([&](int y) {
        const auto* row = reinterpret_cast<const Sample*>(corner + y * view.stride);
        if constexpr (kSide == 4) {
          return load_samples(row);
        } else {
          return joined(load_samples(row), load_samples(row + 4));
        }
      });
    }
    int columns[kSide], rows[kSide];
    unrolled<kSide>([&](int index) { columns[index] = left + index, rows[index] = top + index; });
    if (!is_inside) {
      unrolled<kSide>([&](int index) {
        columns[index] = mirrored(columns[index], view.width);
        rows[index] = mirrored(rows[index], view.height);
      });
    }
    return Patch<kSide>::of([&](int y) {
      const uint8_t* row = view.at(0, rows[y]);
      Row<kSide> values{};
      unrolled<kSide>([&](int x) {
        values[x] = whole_float(*reinterpret_cast<const Sample*>(row + columns[x] * view.step));
      });
      return values;
    });
  }

  template <class Sample>
  CUDAIMAGE_HOST_DEVICE void write_as(const Patch<kCell>& patch, int left, int top) const {
    if (hold(left, top, kCell) && are_packed(left)) {
      uint8_t* corner = view.at(left, top);
      return unrolled<kCell>(
          [&](int y) { store_samples(reinterpret_cast<Sample*>(corner + y * view.stride), patch.rows[y]); });
    }
    unrolled<kCell>([&](int y) {
      unrolled<kCell>([&](int x) {
        if (!hold(left + x, top + y, 1)) return;
        *reinterpret_cast<Sample*>(view.at(left + x, top + y)) =
            static_cast<Sample>(rounded_bits(patch.rows[y][x]));
      });
    });
  }
};

CUDAIMAGE_HOST_DEVICE Samples samples_of(const Layers& layers, int layer) {
  return {layers.layer[layer].view, layers.bits > 8};
}

// In the history's units.
CUDAIMAGE_HOST_DEVICE Samples means_of(const History& history, const Layers& layers, int layer) {
  const Grid<uint16_t>& means = history.means[layer];
  const ComponentView& picture = layers.layer[layer].view;
  return {
      {reinterpret_cast<uint8_t*>(means.items), ptrdiff_t{2} * means.width, 2, picture.width, picture.height},
      true};
}

// Keys' cubic, a little sharper than Catmull and Rom's, since a history is moved again for each picture.
CUDAIMAGE_HOST_DEVICE void cubic_weights(float part, float (&weights)[4]) {
  constexpr float kSharpness = 0.6F;
  const float rest = 1 - part;
  weights[0] = -kSharpness * part * rest * rest;
  weights[3] = -kSharpness * part * part * rest;
  weights[1] = 1 + part * part * (kSharpness - 3 + (2 - kSharpness) * part);
  weights[2] = 1 - weights[0] - weights[1] - weights[3];
}

// The means that have moved to the cell at `left` and `top`.
CUDAIMAGE_HOST_DEVICE Patch<kCell> read_moved(const Samples& means, int left, int top, Vector motion) {
  const float whole_x = floorf(motion.x), whole_y = floorf(motion.y);
  left += static_cast<int>(whole_x);
  top += static_cast<int>(whole_y);
  if (whole_x == motion.x && whole_y == motion.y) return means.read<kCell>(left, top);

  const auto around = means.read<2 * kCell>(left - 1, top - 1);
  float across[4], down[4];
  cubic_weights(motion.x - whole_x, across);
  cubic_weights(motion.y - whole_y, down);
  return Patch<kCell>::of([&](int y) {
    const auto* taps = around.rows + y;
    const Row<8> row = taps[0] * down[0] + taps[1] * down[1] + taps[2] * down[2] + taps[3] * down[3];
    return left_half(row) * across[0] + shuffled<1, 2, 3, 4>(row, row) * across[1] +
           shuffled<2, 3, 4, 5>(row, row) * across[2] + shuffled<3, 4, 5, 6>(row, row) * across[3];
  });
}

}  // namespace cudaimage::denoising
