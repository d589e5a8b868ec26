#include "kernels/jpeg/decode/smoothing.hpp"

#include <algorithm>

#include "kernels/jpeg/libjpeg.hpp"

namespace cudaimage::jpeg {
namespace {

// As libjpeg counts it: the last MCU at whose start the data had not run out.
int last_whole_mcu_row(const FileLayout& layout, std::span<const uint32_t> whole_mcus) {
  const Scan& scan = layout.scans.back().scan;
  const std::span<const IntervalLayout> intervals = layout.intervals_of(layout.scans.back());
  int last = 0;
  bool ran_out = false;
  for (int index = 0; index < std::ssize(intervals); ++index) {
    const int first = index * scan.mcus_in_interval, count = scan.mcus_of(index);
    const int whole = std::min(static_cast<int>(whole_mcus[index]), count);
    if (!ran_out) last = first;
    if (intervals[index].lost && ran_out) continue;
    if (std::min(whole, count - 1) > 0) last = first + std::min(whole, count - 1);
    ran_out = whole < count;
  }
  const int rows_in_mcu =
      scan.component_count > 1 ? 1 : layout.frame.components[scan.components[0].index].sampling_y;
  return last / scan.mcus_across / rows_in_mcu;
}

}  // namespace

bool needs_smoothing(const FileLayout& layout) {
  bool incomplete = false;
  for (const ComponentProgress& progress : std::span(layout.progress).first(layout.frame.component_count)) {
    if (progress.low_bits[0] < 0) return false;
    for (int index = 0; index < Smoothing::kGuessed; ++index) {
      if (progress.quant[kZigzag[index]] == 0) return false;
      incomplete |= index > 0 && progress.low_bits[index] != 0;
    }
  }
  return incomplete;
}

Smoothings plan_smoothing(const FileLayout& layout, std::span<const uint32_t> whole_mcus) {
  constexpr int kVersionWithNewEdges = 3'000'001;
  const Frame& frame = layout.frame;
  Smoothings plans{};
  for (int index = 0; index < frame.component_count; ++index) {
    const Component& component = frame.components[index];
    Smoothing& plan = plans[index];
    plan = {.wanted = true,
            .has_old_edges = frame.precision == 8 && LIBJPEG_TURBO_VERSION_NUMBER < kVersionWithNewEdges,
            .low_bits = {},
            .last_whole_mcu_row = last_whole_mcu_row(layout, whole_mcus),
            .blocks_across = divide_up(component.width, kBlockSide),
            .blocks_down = divide_up(component.height, kBlockSide),
            .sampling_y = component.sampling_y,
            .mcu_rows = frame.mcus_down()};
    std::copy_n(layout.progress[index].low_bits.begin(), Smoothing::kGuessed, plan.low_bits[0]);
    std::copy_n(layout.progress[index].earlier_low_bits.begin(), Smoothing::kGuessed, plan.low_bits[1]);
    if (layout.scans.size() == 1) std::ranges::fill(plan.low_bits[1], -1);
  }
  return plans;
}

}  // namespace cudaimage::jpeg
