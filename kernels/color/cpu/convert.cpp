#include <span>

#include "kernels/color/deep_conversion.hpp"
#include "kernels/runtime/parallel.hpp"

#define HWY_TARGET_INCLUDE "kernels/color/cpu/convert.cpp"
#include "kernels/core/simd.hpp"

#include "kernels/color/cpu/lines.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::color::HWY_NAMESPACE {
namespace {

// Averages the source's components for a row of chroma samples. Rows is one of the two classes below.
template <class Sum, class Mean>
class ChromaMeans {
 public:
  explicit ChromaMeans(int width) : means_(kColors, width), sums_(kColors, width) {}

  // Also writes the rows of pixels from `top` to `bottom`, which share that chroma.
  template <class Job, class Rows>
  std::array<const Mean*, kColors> take(const Job& job, Rows& rows, int top, int bottom) {
    for (int index = 0; index < kColors; ++index) std::fill_n(sums_[index] + 1, job.width, 0);
    for (int y = top - 1; y <= top + 1; ++y) {
      const int weight = job.down.quarters[y - top + 1];
      const bool is_own = y >= top && y < bottom;
      if (weight == 0 && !is_own) continue;
      const auto colors = rows.colors(clamp(y, 0, job.height - 1));
      if (is_own) rows.write_full_size(colors, y);
      for (int index = 0; index < kColors; ++index)
        add_line(colors[index], weight, job.width, sums_[index] + 1);
    }
    for (int index = 0; index < kColors; ++index)
      sum_across(sums_[index], job.across, job.width, means_[index]);
    return {means_[0], means_[1], means_[2]};
  }

 private:
  template <class Sample>
  static void add_line(const Sample* line, uint16_t weight, int width, Sum* __restrict sums) {
    for (int x = 0; x < width; ++x) sums[x] += weight * line[x];
  }

  // `sums` has room for a column on either side.
  static void sum_across(Sum* sums, ChromaTaps taps, int width, Mean* __restrict means) {
    sums[0] = sums[1];
    sums[width + 1] = sums[width];
    const Sum before = taps.quarters[0], own = taps.quarters[1], next = taps.quarters[2];
    for (ptrdiff_t x = 0; x < divide_up(width, 2); ++x) {
      const Sum sixteenths = before * sums[2 * x] + own * sums[2 * x + 1] + next * sums[2 * x + 2];
      if constexpr (std::is_integral_v<Mean>) means[x] = chroma_mean(sixteenths);
      if constexpr (!std::is_integral_v<Mean>) means[x] = sixteenths / 16;
    }
  }

  Lines<Mean> means_;
  Lines<Sum> sums_;
};

// Writes a line of bytes for each of the components that fill a plane between them.
template <class LineOf>
void write_packed(std::span<const ComponentView> targets, int row, int count, LineOf line_of) {
  const ComponentView& first = *std::ranges::min_element(targets, {}, &ComponentView::data);
  std::array<const uint8_t*, kMaxComponents> lines{};
  for (int index = 0; index < std::ssize(targets); ++index)
    lines[targets[index].data - first.data] = line_of(index);
  interleave(lines, first.step, count, first.at(0, row));
}

class ByteRows {
 public:
  explicit ByteRows(const Conversion& job)
      : job_(job),
        reader_(job.sources, job.sources[kAlpha].view, job.backdrop, job.width),
        results_(kMaxComponents, job.width),
        means_(job.width) {
    std::fill_n(results_[kAlpha], job.width, kOpaque);
  }

  // A row of chroma samples, with the rows of pixels that share it.
  void convert(int chroma_row, int top, int bottom) {
    const bool has_chroma =
        job_.subsampled && chroma_row < job_.targets[1].height;  // a bottom field may lack its last row
    if (has_chroma && !keeps_chroma_grid())
      return write_chroma(means_.take(job_, *this, top, bottom), chroma_row);
    const bool luma_suffices =
        job_.full_size_targets == 1 && job_.sources[0].view.step < 3 && needs_only_first(job_.transform, 0);
    for (int y = top; y < bottom; ++y)
      write_full_size(luma_suffices ? Colors{reader_.luma(y)} : colors(y), y);
    if (has_chroma) write_chroma(reader_.chroma(chroma_row), chroma_row);
  }

  Colors colors(int y) { return reader_.colors(y); }
  void write_full_size(const Colors& colors, int y) {
    write(colors, 0, job_.full_size_targets, y, job_.width);
  }

 private:
  bool keeps_chroma_grid() const {
    return job_.sources[1].shift_x == job_.across.shift && job_.sources[1].shift_y == job_.down.shift &&
           keeps_chroma_apart(job_.transform);
  }

  void write_chroma(const Colors& colors, int row) {
    write(colors, 1, kColors, row, divide_up(job_.width, 2));
  }

  void write(const Colors& colors, int begin, int end, int row, int count) {
    if (job_.targets[begin].step == 1) {
      for (int index = begin; index < end; ++index)
        transform_into(job_.transform, index, colors, count, job_.targets[index].at(0, row));
      return;
    }
    if (begin > 0) {
      return write_packed({job_.targets + begin, job_.targets + end}, row, count, [&](int part) {
        return transform_line(job_.transform, begin + part, colors, count, results_[part]);
      });
    }
    const Colors rgb =
        transform_colors(job_.transform, colors, count, {results_[0], results_[1], results_[2]});
    const uint8_t* alphas = job_.keeps_alpha ? reader_.alphas() : results_[kAlpha];
    write_packed({job_.targets, job_.targets + end}, row, count,
                 [&](int part) { return part < kAlpha ? rgb[part] : alphas; });
  }

  const Conversion& job_;
  PictureReader reader_;
  Lines<> results_;
  ChromaMeans<uint16_t, uint8_t> means_;
};

// Source and Target are the samples' types.
template <class Source, class Target>
class DeepRows {
 public:
  explicit DeepRows(const DeepConversion& job)
      : job_(job),
        stored_(1, job.width),
        values_(kMaxComponents, job.width),
        results_(kMaxComponents, job.width),
        means_(job.width) {
    for (int index = 0; index < job.target_count; ++index) targets_[index] = job.targets[index].view;
  }

  void convert(int chroma_row, int top, int bottom) {
    if (job_.across.shift > 0 && chroma_row < targets_[1].height)
      return write(means_.take(job_, *this, top, bottom), 1, kColors, chroma_row, divide_up(job_.width, 2));
    for (int y = top; y < bottom; ++y) write_full_size(colors(y), y);
  }

  std::array<const float*, kColors> colors(int y) {
    if (job_.keeps_alpha || job_.backdrop.is_used) load(kAlpha, y);
    for (int index = 0; index < kColors; ++index) load(index, y);
    return {values_[0], values_[1], values_[2]};
  }

  void write_full_size(const std::array<const float*, kColors>& colors, int y) {
    write(colors, 0, job_.across.shift > 0 ? 1 : job_.target_count, y, job_.width);
  }

 private:
  void load(int component, int y) {
    const auto [view, shift_x, shift_y] = job_.sources[component];
    const int row = std::min(y >> shift_y, view.height - 1), width = job_.width,
              count = divide_up(width, 1 << shift_x);
    if (std::exchange(loaded_rows_[component], row) == row) return;
    copy_grid({reinterpret_cast<uint8_t*>(stored_[0]), sizeof(Source), 0}, grid_of(view).from(0, row), count,
              1, sizeof(Source));
    const Source* stored = stored_[0];
    float* __restrict values = values_[component];
    const int shift = job_.source_depth.shift;
    const auto spread = [&]<int kTimes>() HWY_ATTR {
      for (ptrdiff_t x = 0; x < count; ++x) {
        for (int part = 0; part < kTimes; ++part) values[x * kTimes + part] = whole_float(stored[x] >> shift);
      }
    };
    if (shift_x == 0) spread.template operator()<1>();
    if (shift_x == 1) spread.template operator()<2>();
    if (shift_x == 2) spread.template operator()<4>();
    for (int x = 0; x < width && job_.backdrop.is_used && component != kAlpha; ++x)
      values[x] = whole_float(
          job_.backdrop.under(component, values[x], values_[kAlpha][x], job_.source_depth.white()));
  }

  uint8_t* result(int component, const std::array<const float*, kColors> from, int count) const {
    const DeepConversion job = job_;  // which the stores cannot alias
    const int shift = job.target_depth.shift;
    const float* alphas = values_[kAlpha];
    Target* __restrict line = results_[component];
    if (component < kAlpha) {
      for (int x = 0; x < count; ++x)
        line[x] = job.apply(component, from[0][x], from[1][x], from[2][x]) << shift;
    } else if (job.keeps_alpha) {
      for (int x = 0; x < count; ++x) line[x] = job.alpha_of(static_cast<int>(alphas[x])) << shift;
    } else {
      std::fill_n(line, count, job.target_depth.white() << shift);
    }
    return reinterpret_cast<uint8_t*>(line);
  }

  void write(const std::array<const float*, kColors>& colors, int begin, int end, int row, int count) const {
    if (sizeof(Target) == 1 && targets_[begin].step > 1)
      return write_packed({targets_ + begin, targets_ + end}, row, count,
                          [&](int part) { return result(begin + part, colors, count); });
    for (int index = begin; index < end; ++index)
      copy_grid(grid_of(targets_[index]).from(0, row), {result(index, colors, count), sizeof(Target), 0},
                count, 1, sizeof(Target));
  }

  const DeepConversion& job_;
  ComponentView targets_[kMaxComponents] = {};
  Lines<Source> stored_;
  Lines<float> values_;
  Lines<Target> results_;
  ChromaMeans<float, float> means_;
  int loaded_rows_[kMaxComponents] = {-1, -1, -1, -1};
};

template <class Rows, class Job>
void convert_with(const Job& job, int begin, int end) {
  Rows rows(job);
  for (int row = begin; row < end; ++row)
    rows.convert(row, row << job.down.shift, std::min((row + 1) << job.down.shift, job.height));
}

void convert_bytes(const Conversion& job, int begin, int end) { convert_with<ByteRows>(job, begin, end); }

void convert_deep(const DeepConversion& job, int begin, int end) {
  if (!job.source_depth.is_deep()) return convert_with<DeepRows<uint8_t, uint16_t>>(job, begin, end);
  if (!job.target_depth.is_deep()) return convert_with<DeepRows<uint16_t, uint8_t>>(job, begin, end);
  convert_with<DeepRows<uint16_t, uint16_t>>(job, begin, end);
}

}  // namespace
}  // namespace cudaimage::color::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::color {

namespace {

template <class Job>
void share_rows(const Job& job, void (*convert)(const Job&, int, int)) {
  constexpr int kPixelsWorthAThread = 1 << 18;
  parallel_for(divide_up(job.height, 1 << job.down.shift),
               divide_up(kPixelsWorthAThread >> job.down.shift, job.width),
               [&](int begin, int end) { convert(job, begin, end); });
}

}  // namespace

HWY_EXPORT(convert_bytes);
HWY_EXPORT(convert_deep);

void convert_on_cpu(const Conversion& job) { share_rows(job, HWY_DYNAMIC_DISPATCH(convert_bytes)); }
void convert_on_cpu(const DeepConversion& job) { share_rows(job, HWY_DYNAMIC_DISPATCH(convert_deep)); }

}  // namespace cudaimage::color
#endif
