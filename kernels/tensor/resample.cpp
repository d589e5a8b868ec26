#include "kernels/tensor/resample.hpp"

namespace cudaimage::tensor {
namespace {

Taps reserve_taps(const Axis& axis, ScaleMethod method, Arena& arena) {
  Taps taps{axis, method, arena.take_array<Window>(axis.target_length), nullptr};
  const size_t most_taps = 2 * static_cast<size_t>(std::ceil(taps.reach())) + 1;
  taps.weights = arena.take_array<int32_t>(most_taps * axis.target_length);
  return taps;
}

// With a row to spare on either side, for the nearest one and for a host that rounds otherwise.
Window rows_read_by(const Taps& taps) {
  const Axis& axis = taps.axis;
  const int first = std::max(taps.window(0).first - 1, axis.source_begin);
  return {first,
          std::min(taps.window(axis.target_length - 1).end() + 1, axis.source_begin + axis.source_length) -
              first};
}

}  // namespace

Resampling plan_resampling(const color::RgbSource& source, const Placement& placement,
                           const Settings& settings, uint8_t* slot, Arena& arena) {
  const Taps across = reserve_taps(placement.across, settings.method, arena),
             down = reserve_taps(placement.down, settings.method, arena);
  NarrowedRows narrowed{nullptr, rows_read_by(down), placement.across.target_length};
  narrowed.pixels = arena.take_array<uint32_t>(size_t{1} * narrowed.rows.count * narrowed.width);
  return {{source, across, narrowed, settings.order},
          {settings, across, down, narrowed, arena.take_array<uint32_t>(size_t{3} * kSampleValues), slot,
           placement.geometry.flipped}};
}

}  // namespace cudaimage::tensor
