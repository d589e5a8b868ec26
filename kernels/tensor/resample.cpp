#include "kernels/tensor/resample.hpp"

namespace cudaimage::tensor {
namespace {

struct Tables : Scratch {
  using Scratch::Scratch;
};

// With a sample to spare on either side, for the nearest one and for a host that rounds otherwise.
Window samples_read_by(const Taps& taps) {
  const Axis& axis = taps.axis;
  const int first = std::max(taps.window(0).first - 1, axis.source_begin);
  const int end =
      std::min(taps.window(axis.target_length - 1).end() + 1, axis.source_begin + axis.source_length);
  const Window read = taps.inside_picture({first, end - first});
  return read.count > 0 ? read : Window{0, 1};  // a launch cannot be empty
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

Placement Placement::within(const Rectangle& part) const {
  Placement moved = *this;
  moved.across.source_begin -= part.x;
  moved.down.source_begin -= part.y;
  moved.across.picture_length = part.width;
  moved.down.picture_length = part.height;
  return moved;
}

Rectangle area_read(const Placement& placement, ScaleMethod method) {
  const Window columns = samples_read_by({placement.across, method, nullptr, nullptr}),
               rows = samples_read_by({placement.down, method, nullptr, nullptr});
  return {columns.first, rows.first, columns.count, rows.count};
}

void resample(const color::RgbSource& source, const Placement& placement, const Settings& settings,
              uint8_t* slot, Workspace& workspace) {
  Taps across{placement.across, settings.method, nullptr, nullptr},
      down{placement.down, settings.method, nullptr, nullptr};
  const bool height_first = scales_height_first(placement, settings.pillow);
  Intermediate between =
      height_first
          ? Intermediate{nullptr, in_whole_runs(samples_read_by(across)), {0, down.axis.target_length}}
          : Intermediate{nullptr, {0, across.axis.target_length}, samples_read_by(down)};
  uint32_t* values = nullptr;
  workspace.state<Tables>().reserve_arrays([&](auto visit) {
    for (Taps* taps : {&across, &down}) {
      visit(taps->windows, taps->axis.target_length);
      visit(taps->weights,
            (2 * static_cast<size_t>(std::ceil(taps->reach())) + 1) * taps->axis.target_length);
    }
    visit(between.pixels, size_t{1} * between.rows.count * between.columns.count);
    visit(values, size_t{3} * kSampleValues);
  });
  const Resampling resampling{
      {source, height_first ? down : across, between, settings.order},
      {settings, across, down, between, values, slot, placement.geometry.flipped, height_first}};
  Stream& stream = workspace.stream();
  stream.on_gpu() ? launch_resampling(stream, resampling) : resample_on_cpu(resampling);
}

}  // namespace cudaimage::tensor
