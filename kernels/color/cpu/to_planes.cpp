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

// A mean's samples in one row are read as one word, so that the vectors need no shuffles.
template <class Word, int kDown>
void take_means(const uint8_t* upper, const uint8_t* lower, int count, uint8_t* __restrict means) {
  constexpr int kAcross = sizeof(Word);
  const auto sum_in = [](const uint8_t* line, ptrdiff_t x) HWY_ATTR {
    Word samples = 0, sum = 0;
    std::memcpy(&samples, line + x * kAcross, kAcross);
    for (int part = 0; part < kAcross; ++part) sum += samples >> 8 * part & 255;
    return sum;
  };
  Word column = 0;
  for (ptrdiff_t x = 0; x < count; ++x, ++column) {
    const Word sum = sum_in(upper, x) + (kDown == 2 ? sum_in(lower, x) : 0);
    means[x] = alternating_mean<kAcross, kDown>(sum, column & 1);
  }
}

void convert_cell_rows(const CellConversion& job, int begin, int end) {
  const auto& [components, across, down, planes] = job.target;
  const int width = planes[0].width;
  const SubsampledView& chroma = job.sources[1];
  // The mean of samples that are all the same is that sample.
  const bool keeps_grid =
      1 << chroma.shift_x == across && 1 << chroma.shift_y == down && keeps_chroma_apart(job.transform);
  const auto means = down == 2
                         ? take_means<uint16_t, 2>
                         : (across == 4 ? take_means<uint32_t, 1>
                                        : (across == 2 ? take_means<uint16_t, 1> : take_means<uint8_t, 1>));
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
