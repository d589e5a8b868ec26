// The arithmetic of the conversion. A cell is the work of a GPU thread.
#pragma once

#include "kernels/color/to_planes.hpp"

namespace cudaimage::color {

// A cell is the least that holds whole chroma samples at every subsampling. It is as high as one of them.
inline constexpr int kCellWidth = 4;

struct CellConversion {
  SubsampledView sources[3];
  ColorTransform transform;
  int width, height;
  JfifPlanes target;
  Backdrop backdrop;
  ComponentView alpha;

  CUDAIMAGE_HOST_DEVICE int cells_across() const { return target.planes[0].width / kCellWidth; }
  CUDAIMAGE_HOST_DEVICE int cells_down() const { return target.planes[0].height / target.luma_down; }
};

// libjpeg's rounding, which alternates between columns so that halves do not all go up.
template <int kAcross, int kDown>
CUDAIMAGE_HOST_DEVICE unsigned alternating_mean(unsigned sum, int column) {
  constexpr unsigned kCount = kAcross * kDown;
  return (sum + (kAcross == 2 ? kCount / 2 - 1 + column % 2 : kCount / 2)) / kCount;
}

// Source chroma is repeated to full size, and the last column and row are repeated before the mean is taken.
template <int kAcross, int kDown, bool kOnBackdrop>
CUDAIMAGE_HOST_DEVICE void convert_cell(const CellConversion& conversion, int cell_x, int cell_y) {
  constexpr int kChromaColumns = kCellWidth / kAcross;
  const JfifPlanes& target = conversion.target;
  unsigned luma[kDown] = {};
  unsigned chroma_sums[2][kChromaColumns] = {};
#pragma unroll
  for (int row = 0; row < kDown; ++row) {
    const int y = clamp(cell_y * kDown + row, 0, conversion.height - 1);
#pragma unroll
    for (int column = 0; column < kCellWidth; ++column) {
      const int x = clamp(cell_x * kCellWidth + column, 0, conversion.width - 1);
      const auto sample = [&](int component) -> int {
        const SubsampledView& source = conversion.sources[component];
        const uint8_t own = source.view.at(0, y >> source.shift_y)[(x >> source.shift_x) * source.view.step];
        if constexpr (!kOnBackdrop) return own;
        return static_cast<int>(conversion.backdrop.under(component, own, *conversion.alpha.at(x, y)));
      };
      const int first = sample(0), second = sample(1), third = sample(2);
      luma[row] |= static_cast<unsigned>(conversion.transform.apply(0, first, second, third)) << 8 * column;
      chroma_sums[0][column / kAcross] += conversion.transform.apply(1, first, second, third);
      chroma_sums[1][column / kAcross] += conversion.transform.apply(2, first, second, third);
    }
  }

#pragma unroll
  for (int row = 0; row < kDown; ++row) {
    reinterpret_cast<unsigned*>(target.planes[0].at(0, cell_y * kDown + row))[cell_x] = luma[row];
  }
  if (target.component_count == 1) return;
#pragma unroll
  for (int chroma = 0; chroma < 2; ++chroma) {
    uint8_t* samples = target.planes[1 + chroma].at(0, cell_y) + cell_x * kChromaColumns;
#pragma unroll
    for (int column = 0; column < kChromaColumns; ++column) {
      samples[column] = alternating_mean<kAcross, kDown>(chroma_sums[chroma][column], column);
    }
  }
}

// Calls work.operator()<luma_across, luma_down, whether there is a backdrop>().
template <class Work>
void with_cell_shape(const CellConversion& conversion, Work work) {
  const auto with_factors = [&]<int kAcross, int kDown>() {
    if (conversion.backdrop.is_used) return work.template operator()<kAcross, kDown, true>();
    work.template operator()<kAcross, kDown, false>();
  };
  const JfifPlanes& target = conversion.target;
  if (target.luma_down == 2) return with_factors.template operator()<2, 2>();
  if (target.luma_across == 4) return with_factors.template operator()<4, 1>();
  if (target.luma_across == 2) return with_factors.template operator()<2, 1>();
  with_factors.template operator()<1, 1>();
}

void convert_on_cpu(const CellConversion& conversion);
void convert_on_gpu(const CellConversion& conversion, Stream& stream);

}  // namespace cudaimage::color
