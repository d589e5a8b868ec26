#include <vector>

#include "kernels/core/aligned_array.hpp"
#include "kernels/core/grid.hpp"
#include "kernels/downscale/strand.hpp"
#include "kernels/runtime/parallel.hpp"

#define HWY_TARGET_INCLUDE "kernels/downscale/cpu/turn.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::turning::HWY_NAMESPACE {
namespace {

constexpr int kBandRows = 64;
constexpr int kMargin = 8;  // of a line, for the pixels that stick out of the picture

// Adds the sample under pixel `part` of each target.
template <class Sum>
void add_across(const Sum* line, const Walk walk, int part, int width, Sum* __restrict sums) {
  const int growth = walk.target_shift - walk.source_shift;
  const Sum* first = line + ((part + walk.phase) >> walk.source_shift);
  if (growth == 0) {
    for (ptrdiff_t x = 0; x < width; ++x) sums[x] += first[x];
  } else if (growth == 1) {
    for (ptrdiff_t x = 0; x < width; ++x) sums[x] += first[2 * x];
  } else {
    for (int x = 0; x < width; ++x) sums[x] += line[walk.index_of_pixel((x << walk.target_shift) + part)];
  }
}

// The samples that a band needs are turned first, so that the sums run along rows.
template <class Element, class Sum>
void resample_rows(const Strand strand, int begin, int end) {
  constexpr int kBytes = sizeof(Element);
  const Walk &across = strand.across, &down = strand.down;
  const int length = across.last + 1, width = strand.target.width, pitch = std::max(length, width) + kMargin;
  const int most_rows = (kBandRows << down.target_shift >> down.source_shift) + 1;
  const AlignedArray<Element> samples(size_t{1} * pitch * (most_rows + kBandRows));
  std::vector<Sum> padded_line(std::max(length, 2 * width) + 2 * kMargin), row_sums(width);
  Element *const turned = samples.data(), *const means = turned + pitch * most_rows;
  Sum *const line = &padded_line[kMargin], *const sums = row_sums.data();
  const auto grid = [&](Element* rows) {
    return TargetGrid{reinterpret_cast<uint8_t*>(rows), kBytes, pitch * kBytes};
  };
  for (int top = begin; top < end; top += kBandRows) {
    const int rows = std::min(kBandRows, end - top), first = down.index_of_pixel(top << down.target_shift);
    const int last = down.index_of_pixel(((top + rows) << down.target_shift) - 1);
    copy_grid(grid(turned), SourceGrid{strand.origin, across.step, down.step}.from(0, first), length,
              last - first + 1, kBytes);
    for (int y = top; y < top + rows; ++y) {
      std::fill_n(line, length, 0);
      for (int pixel = y << down.target_shift; pixel < (y + 1) << down.target_shift; ++pixel) {
        const Element* row = turned + (down.index_of_pixel(pixel) - first) * pitch;
        for (int x = 0; x < length; ++x) line[x] += row[x];
      }
      std::fill(line - kMargin, line, line[0]);
      std::fill(line + length, line + std::max(length, 2 * width) + kMargin, line[length - 1]);
      std::fill_n(sums, width, 0);
      for (int part = 0; part < 1 << across.target_shift; ++part) add_across(line, across, part, width, sums);
      Element* __restrict row = means + (y - top) * pitch;
      for (int x = 0; x < width; ++x) row[x] = strand.mean(sums[x]);
    }
    copy_grid(grid_of(strand.target).from(0, top), grid(means), width, rows, kBytes);
  }
}

void resample(const Strand& strand, int begin, int end) {
  (strand.element_bytes == 1 ? resample_rows<uint8_t, uint16_t>
                             : resample_rows<uint16_t, uint32_t>)(strand, begin, end);
}

}  // namespace
}  // namespace cudaimage::turning::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::turning {

HWY_EXPORT(resample);

void turn_on_cpu(Strand strand) {
  constexpr int kElementsWorthAThread = 1 << 19;
  const ComponentView& target = strand.target;
  if (!strand.resamples) {
    strand.unused_bits = 0;
    for (Walk* walk : {&strand.across, &strand.down}) walk->source_shift = walk->target_shift = 0;
  }
  // YUY2's spare luma sample, and a field's last chroma row, repeat their neighbours.
  const bool repeats = target.width > strand.across.last + 1 || target.height > strand.down.last + 1;
  parallel_for(target.height, round_up(divide_up(kElementsWorthAThread, target.width), kCacheLineBytes),
               [&](int begin, int end) {
                 if (strand.resamples || repeats) return HWY_DYNAMIC_DISPATCH(resample)(strand, begin, end);
                 copy_grid(grid_of(target).from(0, begin),
                           SourceGrid{strand.origin, strand.across.step, strand.down.step}.from(0, begin),
                           target.width, end - begin, strand.element_bytes);
               });
}

}  // namespace cudaimage::turning
#endif
