#include "kernels/median/replace.hpp"

#include <cstring>
#include <vector>

#include "kernels/median/cpu/bundle.hpp"
#include "kernels/runtime/parallel.hpp"

#define HWY_TARGET_INCLUDE "kernels/median/cpu/replace.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::HWY_NAMESPACE {
namespace {

// Calls visit(index) for the samples that may be specks: those that vectors cannot clear, and those at the
// ends.
template <class Sample, class Visit>
void for_each_suspect(const Sample* above, const Sample* own, const Sample* below, int length, int step,
                      Sample threshold, Visit visit) {
  const hn::ScalableTag<Sample> d;
  constexpr int kLanes = hn::MaxLanes(d);
  const bool has_vectors = length >= kLanes + 2 * step && above != own;
  const int begin = has_vectors ? step : 0, end = has_vectors ? length - step : 0;
  for (int index = 0; index < begin; ++index) visit(index);
  for (int next = begin; next < end; next += kLanes) {
    const int x = std::min(next, end - kLanes);
    const auto value = hn::LoadU(d, own + x);
    auto least = hn::LoadU(d, above + x), greatest = least;
    const auto include = [&](const Sample* at) HWY_ATTR {
      least = hn::Min(least, hn::LoadU(d, at + x));
      greatest = hn::Max(greatest, hn::LoadU(d, at + x));
    };
    const auto stand_out = [&]() HWY_ATTR {
      return (hn::SaturatedSub(value, greatest) | hn::SaturatedSub(least, value)) > hn::Set(d, threshold);
    };
    include(below);
    if (hn::AllFalse(d, stand_out())) continue;
#pragma GCC unroll 6
    for (const Sample* at : {own - step, own + step, above - step, above + step, below - step, below + step})
      include(at);
    const auto suspects = stand_out();
    uint64_t bits = 0;
    hn::StoreMaskBits(d, suspects, reinterpret_cast<uint8_t*>(&bits));
    for (; bits != 0; bits &= bits - 1) visit(x + std::countr_zero(bits));
  }
  for (int index = end; index < length; ++index) visit(index);
}

template <class Sample>
void replace_rows(const ReplaceJob& job, const Bundle& bundle, int begin, int end) {
  const int width = bundle.width(), length = width * bundle.count, bytes = bundle.count * sizeof(Sample);
  const auto threshold =
      static_cast<Sample>(std::min<int>(job.threshold, std::numeric_limits<Sample>::max()));
  std::vector<Sample> lines(4 * length);
  // Copying a row over the output would lose the medians that specks may need from there.
  const bool writes_directly =
      bundle.output().step_x == bytes && (job.finds_medians || job.replace == Replace::Outliers);
  const auto grid = [&](Sample* line) { return TargetGrid{reinterpret_cast<uint8_t*>(line), bytes, 0}; };
  int gathered[] = {-1, -1, -1};
  const auto row = [&](int beside) {
    const int y = border_position(beside, bundle.height(), Border::Reflect);
    if (bundle.input().step_x == bytes) return reinterpret_cast<const Sample*>(bundle.input().at(0, y));
    Sample* line = &lines[y % 3 * length];
    if (std::exchange(gathered[y % 3], y) != y)
      copy_grid(grid(line), bundle.input().from(0, y), width, 1, bytes);
    return static_cast<const Sample*>(line);
  };
  for (int y = begin; y < end; ++y) {
    const Sample* own = row(y);
    const TargetGrid output = bundle.output().from(0, y);
    Sample* const result = writes_directly ? reinterpret_cast<Sample*>(output.at(0, 0)) : &lines[3 * length];
    if (job.replace == Replace::Outliers) {
      if (!writes_directly) copy_grid(grid(result), output, width, 1, bytes);
      const ReplaceJob judge = job;  // which the stores cannot alias
      for (int x = 0; x < length; ++x) result[x] = judge.is_outlier(own[x], result[x]) ? result[x] : own[x];
    } else {
      std::copy_n(own, length, result);
      for_each_suspect(row(y - 1), own, row(y + 1), length, bundle.count, threshold, [&](int index) {
        result[index] =
            job.result<Sample>(*bundle.channels[index % bundle.count], index / bundle.count, y, own[index]);
      });
    }
    if (!writes_directly) copy_grid(output, grid(result), width, 1, bytes);
  }
}

void replace_in_bundle(const ReplaceJob& job, const Bundle& bundle, int begin, int end) {
  (job.median.sample_bytes == 1 ? replace_rows<uint8_t> : replace_rows<uint16_t>)(job, bundle, begin, end);
}

}  // namespace
}  // namespace cudaimage::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage {

HWY_EXPORT(replace_in_bundle);

void replace_on_cpu(const ReplaceJob& job) {
  constexpr int kPixelsWorthAThread = 1 << 19;
  for (const Bundle& bundle : bundles_of(job.median)) {
    parallel_for(bundle.height(), divide_up(kPixelsWorthAThread, bundle.width()), [&](int begin, int end) {
      HWY_DYNAMIC_DISPATCH(replace_in_bundle)(job, bundle, begin, end);
    });
  }
}

}  // namespace cudaimage
#endif
