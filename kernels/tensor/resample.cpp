#include "kernels/tensor/resample.hpp"

namespace cudaimage::tensor {
namespace {

Taps reserve_taps(const Axis& axis, ScaleMethod method, Arena& arena) {
  Taps taps{axis, method, arena.take_array<Window>(axis.target_length), nullptr};
  const size_t most_taps = 2 * static_cast<size_t>(std::ceil(taps.reach())) + 1;
  taps.weights = arena.take_array<int32_t>(most_taps * axis.target_length);
  return taps;
}

// With a sample to spare on either side, for the nearest one and for a host that rounds otherwise.
Window samples_read_by(const Taps& taps) {
  const Axis& axis = taps.axis;
  const int first = std::max(taps.window(0).first - 1, axis.source_begin);
  return {first,
          std::min(taps.window(axis.target_length - 1).end() + 1, axis.source_begin + axis.source_length) -
              first};
}

Window in_whole_runs(const Window& columns) {
  const int first = columns.first / color::kRunPixels * color::kRunPixels;
  return {first, round_up(columns.end() - first, color::kRunPixels)};
}

// Pillow chooses the order of its passes for speed, and the rounding between them shows it.
bool scales_height_first(const Placement& placement, int pillow) {
  const auto loss = [](const Axis& axis) { return int64_t{axis.source_length} - axis.scaled_length; };
  if (loss(placement.down) <= 0) return false;
  return pillow >= 13 ? loss(placement.down) > 2 * loss(placement.across)
                      : placement.down.source_length > int64_t{100} * placement.across.source_length;
}

}  // namespace

Resampling plan_resampling(const color::RgbSource& source, const Placement& placement,
                           const Settings& settings, uint8_t* slot, Arena& arena) {
  const Taps across = reserve_taps(placement.across, settings.method, arena),
             down = reserve_taps(placement.down, settings.method, arena);
  const bool height_first = scales_height_first(placement, settings.pillow);
  Intermediate between =
      height_first
          ? Intermediate{nullptr, in_whole_runs(samples_read_by(across)), {0, down.axis.target_length}}
          : Intermediate{nullptr, {0, across.axis.target_length}, samples_read_by(down)};
  between.pixels = arena.take_array<uint32_t>(size_t{1} * between.rows.count * between.columns.count);
  return {{source, height_first ? down : across, between, settings.order},
          {settings, across, down, between, arena.take_array<uint32_t>(size_t{3} * kSampleValues), slot,
           placement.geometry.flipped, height_first}};
}

}  // namespace cudaimage::tensor
