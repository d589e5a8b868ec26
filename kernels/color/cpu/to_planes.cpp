#include "kernels/color/to_planes_cell.hpp"
#include "kernels/runtime/parallel.hpp"

#define HWY_TARGET_INCLUDE "kernels/color/cpu/to_planes.cpp"
#include "kernels/core/simd.hpp"

#include "kernels/color/cpu/lines.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::color::HWY_NAMESPACE {
namespace {

// Repeats the last sample up to `width`.
void transform_and_pad(const ColorTransform& transform, int component, const Colors& from, int count,
                       int width, uint8_t* to) {
  transform_into(transform, component, from, count, to);
  std::fill(to + count, to + width, to[count - 1]);
}

template <int kAcross, int kDown>
void take_means(const uint8_t* upper, const uint8_t* lower, int count, uint8_t* __restrict means) {
  uint8_t column = 0;  // as narrow as a sample, for the vectors' sake
  for (ptrdiff_t x = 0; x < count; ++x, column ^= 1) {
    uint16_t sum = 0;
    for (int part = 0; part < kAcross; ++part)
      sum += upper[x * kAcross + part] + (kDown == 2 ? lower[x * kAcross + part] : 0);
    means[x] = alternating_mean<kAcross, kDown>(sum, column);
  }
}

void convert_cell_rows(const CellConversion& job, int begin, int end) {
  const auto& [components, across, down, planes] = job.target;
  const int width = planes[0].width;
  const SubsampledView& chroma = job.sources[1];
  // The mean of samples that are all the same is that sample.
  const bool keeps_grid =
      1 << chroma.shift_x == across && 1 << chroma.shift_y == down && keeps_chroma_apart(job.transform);
  const auto means =
      down == 2 ? take_means<2, 2>
                : (across == 4 ? take_means<4, 1> : (across == 2 ? take_means<2, 1> : take_means<1, 1>));
  PictureReader reader(job.sources, job.alpha, job.backdrop, job.width);
  const Lines lines(4, width);
  const auto line = [&](int component, int row) { return lines[2 * (component - 1) + row]; };
  for (int cell_y = begin; cell_y < end; ++cell_y) {
    for (int row = 0; row < down; ++row) {
      const int y = cell_y * down + row;
      const Colors colors = reader.colors(std::min(y, job.height - 1));
      transform_and_pad(job.transform, 0, colors, job.width, width, planes[0].at(0, y));
      for (int index = 1; index < components && !keeps_grid; ++index)
        transform_and_pad(job.transform, index, colors, job.width, width, line(index, row));
    }
    if (components == 1) continue;
    const Colors own = keeps_grid ? reader.chroma(cell_y) : Colors{};
    for (int index = 1; index < components; ++index) {
      uint8_t* to = planes[index].at(0, cell_y);
      if (keeps_grid) {
        transform_and_pad(job.transform, index, own, divide_up(job.width, across), width / across, to);
      } else {
        means(line(index, 0), line(index, 1), width / across, to);
      }
    }
  }
}

}  // namespace
}  // namespace cudaimage::color::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::color {

HWY_EXPORT(convert_cell_rows);

void convert_on_cpu(const CellConversion& job) {
  constexpr int kPixelsWorthAThread = 1 << 18;
  parallel_for(job.cells_down(), divide_up(kPixelsWorthAThread, job.width * job.target.luma_down),
               [&](int begin, int end) {
                 HWY_DYNAMIC_DISPATCH(convert_cell_rows)
                 (job, begin, end);
               });
}

}  // namespace cudaimage::color
#endif
