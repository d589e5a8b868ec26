#include "kernels/downscale/plan.hpp"

#include <algorithm>
#include <limits>

namespace cudaimage::scaling {
namespace {

// One component of one picture along one direction.
struct Sampling {
  int luma_length;
  int factor;  // luma samples for each of its own
  bool cosited;
  int most_samples = std::numeric_limits<int>::max();  // if it is subsampled

  int length(int luma_offset = 0) const {
    return factor == 1 ? luma_length : std::min(divide_up(luma_offset + luma_length, factor), most_samples);
  }

  // How far its samples lie before the centre of their luma samples, in halves of one.
  int lead() const { return cosited ? factor - 1 : 0; }
};

Axis as_grey_picture(int begin, int source_length, int target_length) {
  const int64_t pitch = int64_t{2} * source_length;
  return {begin, source_length, target_length, 0, pitch, int64_t{2} * target_length, pitch};
}

Axis make_axis(int luma_start, const Sampling& from, const Sampling& to) {
  const int begin = luma_start / from.factor;
  const int offset = luma_start % from.factor;
  const bool keeps_siting =
      to.factor == 1 || to.cosited == stays_cosited(from.cosited, from.luma_length, to.luma_length);
  // At an odd length the last sample sticks out, so the chroma planes have another ratio than the luma ones.
  const bool is_whole = from.luma_length % from.factor == 0 && to.luma_length % to.factor == 0;
  if (from.factor == to.factor && offset == 0 && keeps_siting && is_whole) {
    return as_grey_picture(begin, from.length(), to.length());
  }
  // Half a luma sample of either picture is a whole number of these units.
  const int64_t source_half = to.luma_length;
  const int64_t target_half = from.luma_length;
  Axis axis{begin, from.length(offset), to.length()};
  axis.origin = (2 * offset + from.lead()) * source_half - to.lead() * target_half;
  axis.pitch = 2 * to.factor * target_half;
  axis.unit = 2 * from.factor * source_half;
  // Chroma that gains resolution is interpolated, not repeated: that is the mean over one source sample.
  axis.footprint = to.factor < from.factor ? std::max(axis.pitch, axis.unit) : axis.pitch;
  if (const int last_parts = to.luma_length - (to.length() - 1) * to.factor;
      last_parts < to.factor && !to.cosited && axis.footprint == axis.pitch) {
    axis.parts = to.factor;
    axis.last_parts = last_parts;
  }
  return axis;
}

Axis horizontal_axis(const Task& task, const ComponentInfo& from, const ComponentInfo& to) {
  return make_axis(task.source.x, {task.source.width, 1 << from.shift_x, task.source_colorimetry.chroma_left},
                   {task.target_width, 1 << to.shift_x, task.target_colorimetry.chroma_left});
}

Axis vertical_axis(const Task& task, const ComponentInfo& from, const ComponentInfo& to) {
  return make_axis(
      task.source.y,
      {task.source.height, 1 << from.shift_y, task.source_colorimetry.chroma_top, task.source_chroma_rows},
      {task.target_height, 1 << to.shift_y, task.target_colorimetry.chroma_top, task.target_chroma_rows});
}

std::optional<Packing> packing_of(Format format, int step) {
  if (format_info(format).sample_bytes == 2)
    return step == 2 ? std::optional(Packing::SixteenBits) : std::nullopt;
  if (format == Format::YUY2 || format == Format::YVYU) return Packing::Yuy2;
  if (format == Format::UYVY) return Packing::Uyvy;
  constexpr Packing kByStep[] = {Packing::OneByte, Packing::TwoBytes, Packing::ThreeBytes,
                                 Packing::FourBytes};
  return kByStep[step - 1];
}

// All that the taps of a plane depend on.
struct PlaneAxes {
  Axis down;
  std::vector<Channel> channels;
  int row_length = 0;

  bool operator==(const PlaneAxes&) const = default;
};

class Planner {
 public:
  Planner(const Task& task, Plan& plan) : task_(task), plan_(plan) {}

  void add_plane(int plane) {
    const ImageView source{task_.source_format,
                           task_.source.x + task_.source.width,
                           task_.source.y + task_.source.height,
                           {},
                           {},
                           task_.source_chroma_rows};
    const ImageView target{task_.target_format, task_.target_width, task_.target_height};
    const int bytes = plan_.sample_bytes;
    PlaneAxes axes{{}, {}, static_cast<int>(target.row_bytes(plane) / bytes)};
    int source_plane = 0;
    std::optional<Packing> halving;
    bool halves = task_.method == ScaleMethod::Area;
    for (int index = 0; index < target.info().component_count; ++index) {
      const ComponentInfo& from = source.info().components[index];
      const ComponentInfo& to = target.info().components[index];
      if (to.plane != plane) continue;
      const Axis across = horizontal_axis(task_, from, to);
      const Axis down = vertical_axis(task_, from, to);
      halves = halves && across.halves() && down.halves() && from.step == to.step;
      if (axes.channels.empty()) {
        source_plane = from.plane;
        axes.down = down;
        halving = packing_of(task_.target_format, to.step);
      }
      axes.channels.push_back(
          {across, from.offset / bytes, from.step / bytes, to.offset / bytes, to.step / bytes});
    }
    if (axes != last_axes_) add_taps(axes);
    last_axes_ = std::move(axes);
    plan_.planes.push_back({source_plane, static_cast<int>(source.row_bytes(source_plane) / bytes),
                            source.rows(source_plane), plan_.taps.back(), *std::prev(plan_.taps.end(), 2),
                            halves ? halving : std::nullopt});
  }

 private:
  Taps taps_for(const Axis& axis, int64_t max_exact_total) const {
    return plan_.like_pillow ? pillow_taps(axis, task_.method)
                             : exact_taps(axis, task_.method, max_exact_total);
  }

  void add_taps(const PlaneAxes& axes) {
    // Column sums are kept in 32 bits.
    plan_.taps.push_back(taps_for(axes.down, std::numeric_limits<int32_t>::max() >> 8 * plan_.sample_bytes));
    plan_.taps.push_back(interleave(axes.channels, axes.row_length,
                                    [this](const Axis& axis) { return taps_for(axis, kFineTotal); }));
  }

  const Task& task_;
  Plan& plan_;
  PlaneAxes last_axes_;
};

}  // namespace

bool Plan::halves() const {
  return std::ranges::all_of(planes, [](const PlanePlan& plane) { return plane.halving.has_value(); });
}

Plan make_plan(const Task& task) {
  const FormatInfo& info = format_info(task.target_format);
  const bool filters = task.method != ScaleMethod::Area && task.method != ScaleMethod::Nearest;
  Plan plan{{}, {}, info.sample_bytes, filters && info.sample_bytes == 1};
  Planner planner(task, plan);
  for (int plane = 0; plane < info.plane_count; ++plane) planner.add_plane(plane);
  return plan;
}

}  // namespace cudaimage::scaling
