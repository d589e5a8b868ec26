#include "kernels/color/conversion.hpp"
#include "kernels/runtime/parallel.hpp"

#define HWY_TARGET_INCLUDE "kernels/color/cpu/convert.cpp"
#include "kernels/core/simd.hpp"

#include "kernels/color/cpu/lines.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::color::HWY_NAMESPACE {
namespace {

class RowConverter {
 public:
  explicit RowConverter(const Conversion& job)
      : job_(job),
        reader_(job.sources, job.sources[kAlpha].view, job.backdrop, job.width),
        results_(kMaxComponents, job.width),
        means_(kColors, job.width),
        sums_(kColors, job.width) {
    std::fill_n(results_[kAlpha], job.width, kOpaque);
  }

  // A row of chroma samples, with the rows of pixels that share it.
  void convert(int chroma_row) {
    const int top = chroma_row << job_.down.shift,
              bottom = std::min(top + (1 << job_.down.shift), job_.height);
    // A bottom field may lack its last row.
    const bool has_chroma = job_.subsampled && chroma_row < job_.targets[1].height;
    if (has_chroma && !keeps_chroma_grid()) return convert_with_means(top, bottom);
    for (int y = top; y < bottom; ++y) {
      const bool luma_suffices =
          job_.full_size_targets == 1 && job_.sources[0].view.step < 3 && needs_only_first(job_.transform, 0);
      write_full_size(luma_suffices ? Colors{reader_.luma(y)} : reader_.colors(y), y);
    }
    if (has_chroma) write_chroma(reader_.chroma(chroma_row), chroma_row);
  }

 private:
  bool keeps_chroma_grid() const {
    return job_.sources[1].shift_x == job_.across.shift && job_.sources[1].shift_y == job_.down.shift &&
           keeps_chroma_apart(job_.transform);
  }

  void convert_with_means(int top, int bottom) {
    for (int index = 0; index < kColors; ++index) std::fill_n(sums_[index] + 1, job_.width, 0);
    for (int y = top - 1; y <= top + 1; ++y) {
      const int weight = job_.down.quarters[y - top + 1];
      const bool is_own = y >= top && y < bottom;
      if (weight == 0 && !is_own) continue;
      const Colors colors = reader_.colors(clamp(y, 0, job_.height - 1));
      if (is_own) write_full_size(colors, y);
      for (int index = 0; index < kColors; ++index)
        add_line(colors[index], weight, job_.width, sums_[index] + 1);
    }
    for (int index = 0; index < kColors; ++index)
      take_means(sums_[index], job_.across, job_.width, means_[index]);
    write_chroma({means_[0], means_[1], means_[2]}, top >> job_.down.shift);
  }

  static void add_line(const uint8_t* line, uint16_t weight, int width, uint16_t* __restrict sums) {
    for (int x = 0; x < width; ++x) sums[x] += weight * line[x];
  }

  // `sums` has room for a column on either side.
  static void take_means(uint16_t* sums, ChromaTaps taps, int width, uint8_t* __restrict means) {
    sums[0] = sums[1];
    sums[width + 1] = sums[width];
    const uint16_t before = taps.quarters[0], own = taps.quarters[1], next = taps.quarters[2];
    for (ptrdiff_t x = 0; x < divide_up(width, 2); ++x)
      means[x] = chroma_mean(
          static_cast<uint16_t>(before * sums[2 * x] + own * sums[2 * x + 1] + next * sums[2 * x + 2]));
  }

  void write_full_size(const Colors& colors, int y) {
    write(colors, 0, job_.full_size_targets, y, job_.width);
  }
  void write_chroma(const Colors& colors, int row) {
    write(colors, 1, kColors, row, divide_up(job_.width, 2));
  }

  // These components have a plane each, or fill one between them.
  void write(const Colors& colors, int begin, int end, int row, int count) {
    const ComponentView* targets = job_.targets;
    if (targets[begin].step == 1) {
      for (int index = begin; index < end; ++index)
        transform_into(job_.transform, index, colors, count, targets[index].at(0, row));
      return;
    }
    const ComponentView& first =
        *std::ranges::min_element(targets + begin, targets + end, {}, &ComponentView::data);
    std::array<const uint8_t*, kMaxComponents> lines{};
    for (int index = begin; index < end; ++index) {
      lines[targets[index].data - first.data] =
          index < kAlpha ? transform_line(job_.transform, index, colors, count, results_[index])
                         : (job_.keeps_alpha ? reader_.alphas() : results_[kAlpha]);
    }
    interleave(lines, first.step, count, first.at(0, row));
  }

  const Conversion& job_;
  PictureReader reader_;
  Lines<> results_, means_;
  Lines<uint16_t> sums_;
};

void convert_rows(const Conversion& job, int begin, int end) {
  RowConverter converter(job);
  for (int row = begin; row < end; ++row) converter.convert(row);
}

}  // namespace
}  // namespace cudaimage::color::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::color {

HWY_EXPORT(convert_rows);

void convert_on_cpu(const Conversion& job) {
  constexpr int kPixelsWorthAThread = 1 << 18;
  parallel_for(divide_up(job.height, 1 << job.down.shift),
               divide_up(kPixelsWorthAThread >> job.down.shift, job.width), [&](int begin, int end) {
                 HWY_DYNAMIC_DISPATCH(convert_rows)(job, begin, end);
               });
}

}  // namespace cudaimage::color
#endif
