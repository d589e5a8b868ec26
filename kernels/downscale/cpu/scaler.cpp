// The CPU backend: picks a way for each plane, and shares its rows out.
#include "kernels/core/grid.hpp"
#include "kernels/downscale/cpu/passes.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::scaling {
namespace {

constexpr int kSamplesWorthAThread = 1 << 19, kSamplesWorthAThreadToHalve = 1 << 22;

// Calls work(first_row, row_count) for each band of `rows` rows, which together read the plane's source.
template <class Work>
void for_each_band(const PlanePlan& plane, int rows, Work work, int worth_a_thread = kSamplesWorthAThread) {
  const int bands = divide_up(rows, kBandRows);
  const int64_t samples =
      int64_t{plane.source_length} * plane.source_rows + int64_t{plane.columns.length()} * rows;
  const auto grain = static_cast<int>(int64_t{bands} * worth_a_thread / samples);
  parallel_for(bands, std::max(grain, 1), [&](int begin, int end) {
    for (int first = begin * kBandRows; first < end * kBandRows; first += kBandRows) {
      work(first, std::min(kBandRows, rows - first));
    }
  });
}

void scale_like_pillow(const PlanePlan& plane, const PlanePair& planes, Scratch& between_passes) {
  const int length = plane.columns.length();
  between_passes.reserve(size_t(length) * plane.source_rows);
  const Rows narrowed{between_passes.data(), length};
  for_each_band(plane, plane.source_rows, [&](int first, int rows) {
    filter_across({planes.source.from(0, first), narrowed.from(0, first)}, plane.source_length,
                  plane.columns.view(), rows);
  });
  for_each_band(plane, plane.rows.length(), [&](int first, int rows) {
    filter_down({narrowed, planes.target.from(0, first)}, length, plane.rows.view(), first, rows);
  });
}

// The step between the samples that taps pick, if they only pick evenly spaced ones.
std::optional<int> even_step(const Taps& taps) {
  const std::vector<Window>& windows = taps.windows;
  const int step = taps.length() > 1 ? windows[1].first - windows[0].first : 1;
  for (int index = 0; index < taps.length(); ++index) {
    if (windows[index].count != 1 || taps.weights[index] != taps.total ||
        windows[index].first != windows[0].first + index * step)
      return std::nullopt;
  }
  return step;
}

bool doubles(const Taps& taps) {
  constexpr int kEdge = EvenColumns::kEdge;
  const TapsView view = taps.view();
  const int step = view.windows[0].step;
  for (int target = 0; target < view.length; ++target) {
    const Window& own = view.windows[target];
    if (own.count > 2 || own.step != step || (own.first - view.windows[0].first) % step != 0) return false;
    if (target < kEdge + 2 || target >= view.length / 2 * 2 - kEdge) continue;
    const auto repeats = [&](int tap) { return view.weight(target, tap) == view.weight(target - 2, tap); };
    if (own.first != view.windows[target - 2].first + step || !repeats(0) || !repeats(1)) return false;
  }
  return view.length > 4 * kEdge;
}

std::optional<EvenColumns> as_even_columns(const Taps& taps) {
  if (const std::optional<int> step = even_step(taps); step > 0) return EvenColumns{*step, false};
  return doubles(taps) ? std::optional(EvenColumns{taps.windows[0].step, true}) : std::nullopt;
}

// Picking is quicker than transposing, if most samples are left out.
bool picks_few(const PlanePlan& plane) {
  return plane.rows.total == 1 && plane.columns.total == 1 &&
         2 * plane.columns.length() < plane.source_length;
}

template <class Sample>
void pick(const PlanePlan& plane, const PlanePair& planes) {
  for_each_band(plane, plane.rows.length(), [&](int first, int rows) {
    for (int row = first; row < first + rows; ++row) {
      const Sample* source = planes.source.row<Sample>(plane.rows.windows[row].first);
      Sample* target = planes.target.row<Sample>(row);
      for (const Window& window : plane.columns.windows) *target++ = source[window.first];
    }
  });
}

bool copy_if_even(const PlanePlan& plane, int bytes, const PlanePair& planes) {
  const std::optional<int> down = even_step(plane.rows),
                           across = down ? even_step(plane.columns) : std::nullopt;
  if (!across) return false;
  const Rows source = planes.source.from(plane.columns.windows[0].first * bytes, plane.rows.windows[0].first);
  copy_grid({planes.target.data, bytes, planes.target.stride},
            {source.data, *across * bytes, ptrdiff_t{*down} * source.stride}, plane.columns.length(),
            plane.rows.length(), bytes);
  return true;
}

class CpuScaler final : public Scaler {
 public:
  explicit CpuScaler(const Plan& plan) : plan_(plan) {}

  void run(const Frame& frame, Workspace& workspace) const override {
    for (size_t index = 0; index < plan_.planes.size(); ++index) {
      const PlanePlan& plane = plan_.planes[index];
      const PlanePair& planes = frame[index];
      if (copy_if_even(plane, plan_.sample_bytes, planes)) continue;
      if (plan_.like_pillow) {
        scale_like_pillow(plane, planes, workspace.state<BetweenPasses>());
      } else if (picks_few(plane)) {
        (plan_.sample_bytes == 1 ? pick<uint8_t> : pick<uint16_t>)(plane, planes);
      } else if (plane.halving && plane.halving != Packing::Yuy2 && plane.halving != Packing::Uyvy) {
        for_each_band(
            plane, plane.rows.length(), [&](int first, int rows) { halve_band(plane, planes, first, rows); },
            kSamplesWorthAThreadToHalve);
      } else {
        const ExactScaling job{plane, plan_.sample_bytes, planes, as_even_columns(plane.columns)};
        for_each_band(plane, plane.rows.length(), [&](int first, int rows) { scale_band(job, first, rows); });
      }
    }
  }

 private:
  const Plan& plan_;
};

}  // namespace

std::unique_ptr<Scaler> make_cpu_scaler(const Plan& plan) { return std::make_unique<CpuScaler>(plan); }

}  // namespace cudaimage::scaling
