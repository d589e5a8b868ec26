#include "kernels/jpeg/decode/conversion.hpp"

#include <utility>

namespace cudaimage::jpeg {

using namespace color;

namespace {

Target turned(const ComponentView& view, Orientation turn) {
  const Flips steps = flips_of(turn);
  Target target{view.data, view.step, view.stride, view.width, view.height};
  if (steps.mirrors_turned_columns()) {
    target.origin = target.at(view.width - 1, 0);
    target.step_x = -target.step_x;
  }
  if (steps.mirrors_turned_rows()) {
    target.origin = target.at(0, view.height - 1);
    target.step_y = -target.step_y;
  }
  if (steps.swaps_sides) {
    std::swap(target.step_x, target.step_y);
    std::swap(target.width, target.height);
  }
  return target;
}

// Grows a plane to the picture's size divided by `reduction_x` and `reduction_y`.
Upsampler upsampler(const PlanarPicture& picture, int index, int reduction_x = 1, int reduction_y = 1) {
  using enum Upsampler::Method;
  const Component& component = picture.frame.components[index];
  Upsampler result{picture.planes[index],
                   Repeat,
                   component.sampling_x * reduction_x,
                   picture.frame.max_sampling_x,
                   component.sampling_y * reduction_y,
                   picture.frame.max_sampling_y};
  const auto grows_by = [&](int across, int down) {
    return result.from_x * across == result.to_x && result.from_y * down == result.to_y;
  };
  const bool wide_enough = component.width > 2;
  if (grows_by(1, 1)) result.method = None;
  if (picture.frame.lossless) return result;  // libjpeg only repeats these
  if (grows_by(1, 2)) result.method = TriangleDown;
  if (grows_by(2, 1) && wide_enough) result.method = TriangleAcross;
  if (grows_by(2, 2) && wide_enough) result.method = TriangleBoth;
  return result;
}

ComponentConversion plan_component(const PlanarPicture& picture, const ImageView& output, Orientation turn,
                                   int index) {
  using Input = ComponentConversion::Input;
  const ComponentInfo& part = output.info().components[index];
  ComponentConversion result{.input = has_luma(picture.color_space) ? Input::Neutral : Input::Rgb,
                             .plane = {},
                             .component = index,
                             .width = picture.frame.width,
                             .height = picture.frame.height,
                             .box_width = 1 << (swaps_sides(turn) ? part.shift_y : part.shift_x),
                             .box_height = 1 << (swaps_sides(turn) ? part.shift_x : part.shift_y),
                             .target = turned(output.component(index), turn)};
  const Flips steps = flips_of(turn);
  result.lag_x = steps.mirrors_columns ? result.width % result.box_width : 0;
  result.lag_y = steps.mirrors_rows ? result.height % result.box_height : 0;
  if (!has_luma(picture.color_space) || index >= picture.frame.component_count) return result;

  // A plane that the file has already reduced is not enlarged only to be reduced again, unless its grid
  // moves.
  const Component& component = picture.frame.components[index];
  const int reduction_x =
      result.lag_x || picture.frame.max_sampling_x % (component.sampling_x * result.box_width)
          ? 1
          : result.box_width;
  const int reduction_y =
      result.lag_y || picture.frame.max_sampling_y % (component.sampling_y * result.box_height)
          ? 1
          : result.box_height;
  result.input = Input::Plane;
  result.plane = upsampler(picture, index, reduction_x, reduction_y);
  result.width = divide_up(picture.frame.width, reduction_x);
  result.height = divide_up(picture.frame.height, reduction_y);
  result.box_width /= reduction_x;
  result.box_height /= reduction_y;
  return result;
}

FromDeepPlanes deep_source(const PlanarPicture& picture, const FileLayout& layout) {
  const Frame& frame = picture.frame;
  FromDeepPlanes job{};
  job.width = frame.width;
  job.height = frame.height;
  job.source = rgb_source(picture);
  job.from_rgb = kRgbToJfif;
  job.plane_count = frame.component_count;
  job.precision = frame.precision;
  for (const ScanLayout& scan : std::span(layout.scans).first(frame.lossless ? layout.scans.size() : 0)) {
    for (const ScanComponent& component : std::span(scan.scan.components).first(scan.scan.component_count))
      job.point_transforms[component.index] = scan.scan.band.low_bit;
  }
  return job;
}

}  // namespace

RgbSource rgb_source(const PlanarPicture& picture) {
  RgbSource source{picture.color_space, {}, kJfifToRgb};
  for (int index = 0; index < picture.frame.component_count; ++index)
    source.planes[index] = upsampler(picture, index);
  if (picture.colorimetry != Colorimetry{}) {
    source.to_rgb = color_transform(ColorModel::Yuv, picture.colorimetry, ColorModel::Rgb, {});
  }
  return source;
}

bool is_own_plane(const PlanarPicture& picture, const ImageView& output, Orientation turn, int index) {
  const FormatInfo& format = output.info();
  if (picture.frame.has_deep_planes()) return false;
  if (turn != Orientation::Upright || !has_luma(picture.color_space) || format.model == ColorModel::Rgb)
    return false;
  if (index >= picture.frame.component_count || index >= format.component_count) return false;
  const ComponentInfo& part = format.components[index];
  const Component& component = picture.frame.components[index];
  return part.step == 1 && component.sampling_x << part.shift_x == picture.frame.max_sampling_x &&
         component.sampling_y << part.shift_y == picture.frame.max_sampling_y;
}

PlanarPicture reserve_srgb_planes(Scratch& buffer, const PlanarPicture& picture) {
  const bool grey = picture.color_space == ColorSpace::Grey;
  Frame frame{.width = picture.frame.width, .height = picture.frame.height, .component_count = grey ? 1 : 3};
  frame.components.fill({.width = frame.width, .height = frame.height});
  return {grey ? ColorSpace::Grey : ColorSpace::Rgb, {}, frame, reserve_planes(buffer, frame)};
}

SrgbConversion plan_srgb_conversion(const PlanarPicture& picture, const ProfileTable& table,
                                    const int32_t* words, const PlanarPicture& result) {
  SrgbConversion conversion{rgb_source(picture), words, table.grid_side, result.frame.component_count, {}};
  for (int index = 0; index < conversion.plane_count; ++index)
    conversion.planes[index] = turned(result.planes[index], Orientation::Upright);
  return conversion;
}

RgbConversion plan_rgb_conversion(const PlanarPicture& picture, const ImageView& output, Orientation turn) {
  const FormatInfo& format = output.info();
  ComponentView pixels = output.component(0);
  pixels.data = output.planes[0].data;
  uint32_t byte_order = 0;
  for (int index = 0; index < format.component_count; ++index)
    byte_order |= index << 4 * format.components[index].offset;
  return {rgb_source(picture),
          turned(pixels, turn),
          pixels.step,
          byte_order,
          turned(output.component(1), turn),
          turned(output.component(2), turn)};
}

YuvConversion plan_yuv_conversion(const PlanarPicture& picture, const ImageView& output, Orientation turn) {
  YuvConversion result{rgb_source(picture), kRgbToJfif, 0, {}};
  for (int index = 0; index < output.info().component_count; ++index) {
    if (is_own_plane(picture, output, turn, index)) continue;
    result.components[result.component_count++] = plan_component(picture, output, turn, index);
  }
  return result;
}

FromDeepPlanes plan_deep_conversion(const PlanarPicture& picture, const FileLayout& layout,
                                    const ImageView& output, Orientation turn, bool scale_samples) {
  const FormatInfo& format = output.info();
  FromDeepPlanes job = deep_source(picture, layout);
  job.depth = format.depth;
  job.shift = format.depth.bits - job.precision;
  if (!scale_samples) job.shift = std::min(job.shift, 0);
  for (int index = 0; index < format.component_count; ++index) {
    if (format.model == ColorModel::Rgb) {
      job.channels[job.channel_count++] = turned(output.component(index), turn);
    } else {
      job.components[job.component_count++] = plan_component(picture, output, turn, index);
    }
  }
  return job;
}

FromDeepPlanes plan_narrowing(const PlanarPicture& picture, const FileLayout& layout, Scratch& buffer,
                              PlanarPicture& result) {
  FromDeepPlanes job = deep_source(picture, layout);
  job.shift = 8 - job.precision;
  result = picture;
  result.frame.precision = 8;
  result.frame.lossless = false;
  result.planes = reserve_planes(buffer, result.frame);
  for (int index = 0; index < picture.frame.component_count; ++index) {
    const ComponentView& plane = picture.planes[index];
    job.components[job.component_count++] = {ComponentConversion::Input::Plane,
                                             {plane, Upsampler::Method::None, 1, 1, 1, 1},
                                             index,
                                             plane.width,
                                             plane.height,
                                             1,
                                             1,
                                             turned(result.planes[index], Orientation::Upright)};
  }
  return job;
}

}  // namespace cudaimage::jpeg
