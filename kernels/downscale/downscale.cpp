#include "kernels/downscale/downscale.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "kernels/color/convert.hpp"
#include "kernels/color/deep_alpha.hpp"
#include "kernels/color/each_pixel.hpp"
#include "kernels/downscale/alpha.hpp"
#include "kernels/downscale/scaler.hpp"

namespace cudaimage {
namespace {

using namespace scaling;

// Grey has no chroma: its unused components have no shifts.
const ComponentInfo& chroma_of(const ImageView& image) { return image.info().components[1]; }

std::unique_ptr<Scaler> make_scaler(const Plan& plan, ScaleMethod method, bool aligned, Stream& stream) {
  if (!stream.on_gpu()) return make_cpu_scaler(plan);
  if (plan.like_pillow) {
    std::unique_ptr<Scaler> in_strips = aligned ? make_strip_filter_scaler(plan, stream) : nullptr;
    return in_strips ? std::move(in_strips) : make_filter_scaler(plan, stream);
  }
  if (method == ScaleMethod::Nearest) return make_nearest_scaler(plan, stream);
  if (auto tiled = make_tiled_sum_scaler(plan, stream)) return tiled;
  return make_long_sum_scaler(plan, stream);
}

struct Unconverted : Scratch {
  using Scratch::Scratch;
};

struct Premultiplied : Scratch {
  using Scratch::Scratch;
};

struct Turned : Scratch {
  using Scratch::Scratch;
};

template <class Use>
ImageView scratch_picture(Format format, int width, int height, const Colorimetry& colorimetry,
                          Workspace& workspace) {
  return workspace.state<Use>().reserve_picture(format, width, height, colorimetry);
}

void apply_alpha(AlphaStep step, const ImageView& input, const ImageView& output, Stream& stream) {
  if (input.info().depth.is_deep()) {
    return color::run_pixel_job(color::DeepAlpha{input.planes[0], output.planes[0], input.width, input.height,
                                                 step == AlphaStep::Premultiply},
                                stream);
  }
  if (stream.on_gpu()) return apply_alpha_on_gpu(step, input, output, stream);
  apply_alpha_on_cpu(step, input, output);
}

Rectangle checked_area(const std::optional<Rectangle>& wanted, const ImageView& image, const char* role) {
  const Rectangle area = wanted.value_or(Rectangle{0, 0, image.width, image.height});
  if (area.x < 0 || area.y < 0 || area.width < 1 || area.height < 1 || area.width > image.width - area.x ||
      area.height > image.height - area.y) {
    throw std::invalid_argument(std::string("the ") + role + " rectangle is empty or outside its picture");
  }
  return area;
}

bool same_colors(const ImageView& input, const ImageView& output) {
  const bool has_matrix = output.info().model == ColorModel::Yuv;
  return input.colorimetry.full_range == output.colorimetry.full_range &&
         (!has_matrix || input.colorimetry.matrix == output.colorimetry.matrix);
}

// The format to scale into before converting. Chroma goes straight to the output's resolution, so halved
// 4:2:0 gives RGB with a colour for every pixel.
Format unconverted_format(const ImageView& input, const ImageView& output) {
  if (input.info().model != ColorModel::Yuv) return input.format;
  const Depth& depth = input.info().depth;
  if (output.info().model == ColorModel::Grey && !depth.is_deep()) return Format::GRAY8;
  return planar_yuv_format(depth, std::min(chroma_of(output).shift_x, 1), chroma_of(output).shift_y);
}

// Whether the format can hold its own chroma after the turn. None has 4:4:0.
bool turns_losslessly(const ImageView& image, const Flips& turn) {
  return !turn.swaps_sides || chroma_of(image).shift_x == chroma_of(image).shift_y;
}

// Whether the turn that gives `output` leaves each chroma sample with its own pixels.
bool stays_on_grid(const ImageView& output, const Flips& turn) {
  return (!turn.mirrors_turned_columns() || output.width % (1 << chroma_of(output).shift_x) == 0) &&
         (!turn.mirrors_turned_rows() || output.height % (1 << chroma_of(output).shift_y) == 0);
}

// A mean is the same whichever way the picture lies, so the smaller of the two pictures can be the one that
// turns. The other methods round between their passes, or break ties to one side.
bool may_turn_last(const Rectangle& area, const ImageView& output, const DownscaleSettings& settings) {
  return settings.method == ScaleMethod::Area &&
         int64_t{output.width} * output.height < int64_t{area.width} * area.height &&
         turns_losslessly(output, settings.turn) && stays_on_grid(output, settings.turn) &&
         settings.turn.of(output.colorimetry) == output.colorimetry;
}

// Room for `image` before or after the turn.
ImageView turned_scratch(const ImageView& image, Format format, const Flips& turn, Workspace& workspace) {
  if (turn.swaps_sides)
    return scratch_picture<Turned>(format, image.height, image.width, image.colorimetry, workspace);
  ImageView turned = scratch_picture<Turned>(format, image.width, image.height, image.colorimetry, workspace);
  turned.most_chroma_rows = image.most_chroma_rows;
  return turned;
}

// What is turned along one direction of an area: all of it, and whole chroma samples if it starts within one.
struct TurnedSpan {
  int start, length;
  int offset;  // of the area, after the turn

  TurnedSpan(int area_start, int area_length, int shift, int whole, bool mirrors)
      : start(area_start >> shift << shift) {
    const int area_end = area_start + area_length;
    const int end = start == area_start ? area_end : std::min(round_up(area_end, 1 << shift), whole);
    length = end - start;
    offset = mirrors ? end - area_end : area_start - start;
  }
};

}  // namespace

struct Downscaler::Prepared {
  explicit Prepared(const Task& wanted) : task(wanted), plan(make_plan(wanted)) {}

  Task task;
  Plan plan;
  // By whether the source is aligned. They are made on first use: a halving seldom needs one.
  std::array<std::unique_ptr<Scaler>, 2> scalers;
};

// Scales without changing colours.
void Downscaler::resample(const ImageView& input, const Rectangle& area, const ImageView& output,
                          ScaleMethod method, Workspace& workspace) {
  constexpr size_t kMostPlans = 8;
  const Rectangle rest{area.x % (1 << chroma_of(input).shift_x), area.y % (1 << chroma_of(input).shift_y),
                       area.width, area.height};
  const ImageView source =
      input.crop({area.x - rest.x, area.y - rest.y, rest.x + rest.width, rest.y + rest.height});
  const Task task{input.format,  output.format, input.colorimetry, output.colorimetry, rest, output.width,
                  output.height, method,        source.rows(1),    output.rows(1)};
  auto known = std::ranges::find(recent_, task, &Prepared::task);
  if (known == recent_.end()) {
    if (recent_.size() == kMostPlans) recent_.pop_back();
    known = recent_.insert(recent_.end(), std::make_shared<Prepared>(task));
  }
  std::rotate(recent_.begin(), known, known + 1);
  auto& [_, plan, scalers] = *recent_.front();

  Frame frame{};
  for (size_t plane = 0; plane < plan.planes.size(); ++plane) {
    frame[plane] = {rows_of(source.planes[plan.planes[plane].source_plane]), rows_of(output.planes[plane])};
  }
  Stream& stream = workspace.stream();
  if (stream.on_gpu() && plan.halves() && halve_on_gpu(plan, frame, stream)) return;
  const bool aligned = sources_aligned(frame);
  std::unique_ptr<Scaler>& scaler = scalers[aligned];
  if (!scaler) scaler = make_scaler(plan, method, aligned, stream);
  scaler->run(frame, workspace);
}

void Downscaler::resample_with_alpha(const ImageView& input, const ImageView& output, ScaleMethod method,
                                     Workspace& workspace) {
  Stream& stream = workspace.stream();
  const Rectangle whole{0, 0, input.width, input.height};
  const bool mixes_pixels =
      method != ScaleMethod::Nearest && (input.width != output.width || input.height != output.height);
  const bool deep = input.info().depth.is_deep();
  if (!mixes_pixels || (!stream.on_gpu() && !deep && is_opaque(input)))
    return resample(input, whole, output, method, workspace);
  const bool halves =
      method == ScaleMethod::Area && input.width == 2 * output.width && input.height == 2 * output.height;
  if (stream.on_gpu() && halves && !deep && halve_with_alpha_on_gpu(input, output, stream)) return;

  const ImageView weighed =
      scratch_picture<Premultiplied>(input.format, input.width, input.height, input.colorimetry, workspace);
  apply_alpha(AlphaStep::Premultiply, input, weighed, stream);
  resample(weighed, whole, output, method, workspace);
  apply_alpha(AlphaStep::Unpremultiply, output, output, stream);
}

void Downscaler::scale_picture(const ImageView& input, const Rectangle& area, const ImageView& output,
                               const DownscaleSettings& settings, Workspace& workspace) {
  const ScaleMethod method = settings.method;
  const auto scale_into = [&](const ImageView& scaled) {
    if (input.info().has_alpha) return resample_with_alpha(input.crop(area), scaled, method, workspace);
    resample(input, area, scaled, method, workspace);
  };
  const Format format = unconverted_format(input, output);
  if (same_colors(input, output) && (output.format == input.format || output.format == format)) {
    scale_into(output);
    const bool overshoots = method == ScaleMethod::Bicubic || method == ScaleMethod::Lanczos;
    if (overshoots || output.info().depth.shift > 0) settle_depth(output, workspace.stream());
    return;
  }
  if (input.info().model != ColorModel::Yuv && area.width == output.width && area.height == output.height) {
    return convert(input.crop(area), output, settings.background, workspace);
  }
  const ImageView unconverted =
      scratch_picture<Unconverted>(format, output.width, output.height,
                                   {input.colorimetry.matrix, input.colorimetry.full_range,
                                    output.colorimetry.chroma_left, output.colorimetry.chroma_top},
                                   workspace);
  scale_into(unconverted);
  convert(unconverted, output, settings.background, workspace);
}

void Downscaler::turn_and_scale(ImageView input, const Rectangle& area, const ImageView& output,
                                const DownscaleSettings& settings, Workspace& workspace) {
  const Flips& turn = settings.turn;
  if (turn == Flips{}) return scale_picture(input, area, output, settings, workspace);
  input.colorimetry = turn.of(input.colorimetry);
  if (may_turn_last(area, output, settings)) {
    const ImageView scaled = turned_scratch(output, output.format, turn, workspace);
    scale_picture(input, area, scaled, settings, workspace);
    return turn_picture(scaled, output, turn, workspace.stream());
  }

  const TurnedSpan columns(area.x, area.width, chroma_of(input).shift_x, input.width, turn.mirrors_columns);
  const TurnedSpan rows(area.y, area.height, chroma_of(input).shift_y, input.height, turn.mirrors_rows);
  const ImageView source = input.crop({columns.start, rows.start, columns.length, rows.length});
  const Rectangle turned_area = turn.swaps_sides
                                    ? Rectangle{rows.offset, columns.offset, area.height, area.width}
                                    : Rectangle{columns.offset, rows.offset, area.width, area.height};
  const bool only_turns = output.format == input.format && output.colorimetry == input.colorimetry &&
                          source.width == area.width && source.height == area.height &&
                          turned_area == Rectangle{0, 0, output.width, output.height};
  if (only_turns) return turn_picture(source, output, turn, workspace.stream());
  const bool keeps_format = output.format == input.format || turns_losslessly(input, turn);
  const ImageView turned = turned_scratch(
      source, keeps_format ? input.format : planar_yuv_format(input.info().depth, 0, 0), turn, workspace);
  turn_picture(source, turned, turn, workspace.stream());
  scale_picture(turned, turned_area, output, settings, workspace);
}

void Downscaler::run(const ImageView& input, const ImageView& output, const DownscaleSettings& settings,
                     Workspace& workspace) {
  const Rectangle source = checked_area(settings.source, input, "source");
  const Rectangle target = checked_area(settings.target, output, "target");
  if (settings.interlaced && (source.y % 2 != 0 || target.y % (2 << chroma_of(output).shift_y) != 0)) {
    throw std::invalid_argument("a rectangle of an interlaced frame starts in its bottom field");
  }
  fill_bars(output, target, settings.bar_color, workspace);
  const ImageView content = output.crop(target);
  if (!settings.interlaced || source.height == 1)
    return turn_and_scale(input, source, content, settings, workspace);

  for (const Field field : {Field::Bottom, Field::Top}) {
    const bool from_top = (field == Field::Top) != settings.turn.swaps_fields(source.height);
    const int rows = from_top ? divide_up(source.height, 2) : source.height / 2;
    const ImageView scaled = content.field(field);
    if (scaled.height == 0) continue;
    turn_and_scale(input.field(from_top ? Field::Top : Field::Bottom),
                   {source.x, source.y / 2, source.width, rows}, scaled, settings, workspace);
  }
}

}  // namespace cudaimage
