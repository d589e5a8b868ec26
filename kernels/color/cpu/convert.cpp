#include <algorithm>

#include "kernels/color/conversion.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::color {
namespace {

// The CPU converts runs of pixels, one array for each component, so that the arithmetic vectorises.
constexpr int kRun = 256;
using Run = std::array<uint8_t, kRun + 2>;
using ColorRuns = std::array<Run, kColors>;

// Calls work(step) with the step as a constant.
template <class Work>
[[gnu::always_inline]] inline void with_step(int step, Work work) {
  if (step == 1) return work(std::integral_constant<int, 1>{});
  if (step == 2) return work(std::integral_constant<int, 2>{});
  if (step == 3) return work(std::integral_constant<int, 3>{});
  work(std::integral_constant<int, 4>{});
}

CUDAIMAGE_VECTORIZED void load_run(const Conversion& job, int component, int x, int y, int count,
                                   uint8_t* __restrict run) {
  const SubsampledView source = job.sources[component];
  const uint8_t* row = source.view.at(0, y >> source.shift_y);
  if (source.shift_x > 0) {
    for (int index = 0; index < count; ++index)
      run[index] = row[((x + index) >> source.shift_x) * source.view.step];
  } else {
    with_step(source.view.step, [&](auto step) {
      for (int index = 0; index < count; ++index) run[index] = row[(x + index) * step];
    });
  }
  if (!job.backdrop.is_used) return;
  constexpr int kPixelBytes = 4;
  const Backdrop backdrop = job.backdrop;
  const uint8_t* alphas = job.sources[kAlpha].view.at(x, y);
  for (int index = 0; index < count; ++index)
    run[index] = backdrop.under(component, run[index], alphas[index * kPixelBytes]);
}

void store_run(const ComponentView& target, int x, int y, int count, const uint8_t* __restrict run) {
  uint8_t* to = target.at(x, y);
  with_step(target.step, [&](auto step) {
    for (int index = 0; index < count; ++index) to[index * step] = run[index];
  });
}

CUDAIMAGE_VECTORIZED Run transformed(ColorTransform transform, int component, const ColorRuns& from) {
  Run run;
  for (int index = 0; index < kRun; ++index) {
    run[index] = transform.apply(component, from[0][index], from[1][index], from[2][index]);
  }
  return run;
}

void convert_full_size(const Conversion& job, int x, int y, int count) {
  ColorRuns from{};
  for (int index = 0; index < kColors; ++index) load_run(job, index, x, y, count, from[index].data());
  for (int index = 0; index < std::min(job.full_size_targets, kColors); ++index) {
    store_run(job.targets[index], x, y, count, transformed(job.transform, index, from).data());
  }
  if (job.full_size_targets <= kAlpha) return;
  Run alpha;
  alpha.fill(kOpaque);
  if (job.keeps_alpha) load_run(job, kAlpha, x, y, count, alpha.data());
  store_run(job.targets[kAlpha], x, y, count, alpha.data());
}

// One source component, averaged for the chroma samples of a run.
CUDAIMAGE_VECTORIZED Run chroma_means(const Conversion& job, int component, int x, int y, int count) {
  const ChromaTaps across = job.across;
  std::array<uint16_t, kRun / 2> sums{};
  for (int tap = 0; tap < 3; ++tap) {
    const int weight = job.down.quarters[tap];
    if (weight == 0) continue;
    const int row = clamp(y + tap - 1, 0, job.height - 1);
    Run line{};
    load_run(job, component, std::max(x - 1, 0), row, 1, line.data());
    load_run(job, component, x, row, count, line.data() + 1);
    line[count + 1] = line[count];
    for (int index = 0; index < kRun / 2; ++index) {
      sums[index] +=
          weight * (across.quarters[0] * line[2 * index] + across.quarters[1] * line[2 * index + 1] +
                    across.quarters[2] * line[2 * index + 2]);
    }
  }
  Run means{};
  std::ranges::transform(sums, means.begin(), [](int sum) { return chroma_mean(sum); });
  return means;
}

void convert_chroma(const Conversion& job, int x, int y, int count) {
  if (y >> job.down.shift >= job.targets[1].height) return;  // a bottom field may lack its last row
  ColorRuns means;
  for (int index = 0; index < kColors; ++index) means[index] = chroma_means(job, index, x, y, count);
  for (int index = 1; index < kColors; ++index) {
    store_run(job.targets[index], x / 2, y >> job.down.shift, divide_up(count, 2),
              transformed(job.transform, index, means).data());
  }
}

}  // namespace

void convert_on_cpu(const Conversion& job) {
  constexpr int kPixelsWorthAThread = 1 << 15;
  parallel_for(job.height, divide_up(kPixelsWorthAThread, job.width), [&](int begin, int end) {
    for (int y = begin; y < end; ++y) {
      for (int x = 0; x < job.width; x += kRun) {
        const int count = std::min(kRun, job.width - x);
        convert_full_size(job, x, y, count);
        if (job.subsampled && (job.down.shift == 0 || y % 2 == 0)) convert_chroma(job, x, y, count);
      }
    }
  });
}

}  // namespace cudaimage::color
