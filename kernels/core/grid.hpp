// Copies on the host that turn, mirror, gather or spread a picture's elements.
#pragma once

#include "kernels/core/image.hpp"

namespace cudaimage {

// Steps are in bytes, and may be negative.
template <class Byte>
struct Grid {
  Byte* origin;
  ptrdiff_t step_x, step_y;

  Byte* at(ptrdiff_t x, ptrdiff_t y) const { return origin + x * step_x + y * step_y; }
  Grid from(ptrdiff_t x, ptrdiff_t y) const { return {at(x, y), step_x, step_y}; }
  Grid transposed() const { return {origin, step_y, step_x}; }

  template <class ConstByte>
  operator Grid<ConstByte>() const {
    return {origin, step_x, step_y};
  }
};

using SourceGrid = Grid<const uint8_t>;
using TargetGrid = Grid<uint8_t>;

inline TargetGrid grid_of(const ComponentView& view) { return {view.data, view.step, view.stride}; }

// An element has 1, 2, 3, 4 or 8 bytes. The grids do not overlap.
void copy_grid(TargetGrid to, SourceGrid from, int width, int height, int element_bytes = 1);

}  // namespace cudaimage
