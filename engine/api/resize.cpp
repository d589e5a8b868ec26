#include "engine/api/image_call.hpp"
#include "engine/geometry/sizing.hpp"
#include "engine/operations/costs.hpp"
#include "kernels/core/arguments.hpp"
#include "kernels/downscale/downscale.hpp"

namespace cudaimage {
namespace {

using Item = api::ImageOperation::Item;

// The weights for the last few sizes stay with a stream.
struct StreamDownscaler : Downscaler {
  explicit StreamDownscaler(Stream& /*stream*/) {}
};

Rectangle checked_crop(const ResizeOptions& options, const ImageView& input) {
  check_layout("input", input, kFilterFormats);
  for (const int side : {options.width, options.height}) check_range("a side", side, 0, kMaxResizedSide);
  check_range("size_multiple", options.size_multiple, 1, kMaxResizedSide);
  check_positive("the factor", options.factor);
  check_range("the turn", static_cast<int>(options.turn), 1, static_cast<int>(Orientation::Rotate270));
  const Rectangle whole{0, 0, input.width, input.height}, crop = options.crop.value_or(whole);
  if (crop.width > 0 && crop.height > 0 && cut_to(crop, whole) == crop) return crop;
  throw std::invalid_argument("the crop is empty, or leaves the picture of " + std::to_string(input.width) +
                              "x" + std::to_string(input.height));
}

// The input's, but JFIF's in another colour model.
Colorimetry colors_for(const ResizeOptions& options, const ImageView& input, Format format,
                       const Mapping& placement) {
  const bool is_rgb = format_info(format).model == ColorModel::Rgb;
  const Colorimetry colors = options.colorimetry.value_or(
      is_rgb == (input.info().model == ColorModel::Rgb) ? with_natural_siting(input.colorimetry, placement)
                                                        : Colorimetry{});
  const bool converts = format != input.format || colors.matrix != input.colorimetry.matrix ||
                        colors.full_range != input.colorimetry.full_range;
  if (converts) check_layout("result of a conversion", {format}, kConverterFormats);
  return colors;
}

// What is left for a viewer to do, so that the picture looks as it did.
Orientation orientation_after(Orientation before, Orientation turn) {
  const Rectangle corner{0, 0, 1, 2};
  const Mapping done = Mapping::turning(5, 5, turn);
  for (int value = 1;; ++value) {
    const auto rest = static_cast<Orientation>(value);
    if (Mapping::turning(5, 5, rest).map(*done.map(corner)) == Mapping::turning(5, 5, before).map(corner))
      return rest;
  }
}

void queue_resize(const Item& item, const ResizeOptions& options) {
  const ImageView& input = item.input.view;
  api::Provenance& provenance = item.output.provenance;
  const Rectangle crop = checked_crop(options, input);
  const Orientation turn = options.auto_orient ? provenance.orientation : options.turn;
  const Format format = options.format.value_or(input.format);
  const bool interlaced = item.input.interlaced;
  const ComponentInfo& chroma = format_info(format).components[1];

  Fitting fitting{
      .source = {turned_size({crop.width, crop.height}, turn)},
      .turn = turn,
      .request = {options.width, options.height, options.factor, options.fit, options.size_multiple},
      .widths = {},
      .heights = {},
      .output = {},
      .grid = {1 << chroma.shift_x, (interlaced ? 2 : 1) << chroma.shift_y}};
  const auto [width, height] = fitting.output = choose_size(fitting.source, fitting.request).value().size;
  for (const int side : {width, height}) check_range("a side of the result", side, 1, kMaxResizedSide);
  Mapping placement = fitting.place({crop.width, crop.height}).value();
  placement.source.x += crop.x;
  placement.source.y += crop.y;
  if (interlaced) placement.source.y -= placement.source.y % 2;  // an odd row would swap the fields

  item.output.allocate(item.device, format, width, height, colors_for(options, input, format, placement));
  item.shared.state<StreamDownscaler>().run(input, item.output.view,
                                            {options.method, placement.source, placement.target, interlaced,
                                             flips_of(turn), options.bar_color, options.background},
                                            item.workspace);

  provenance.orientation = orientation_after(provenance.orientation, turn);
  provenance.has_swapped_sides ^= swaps_sides(turn);
  provenance.derivation.places = placement.map_places(provenance.derivation.places.value());
  provenance.derivation.is_whole &= placement.source == Rectangle{0, 0, input.width, input.height};
}

}  // namespace

Image resize(const Image& image, const ResizeOptions& options) { return resize({&image, 1}, options)[0]; }

std::vector<Image> resize(std::span<const Image> images, const ResizeOptions& options) {
  return api::apply(api::Inputs(images),
                    {[options](const Item& item) { queue_resize(item, options); }, kResizeEffort, true});
}

std::vector<Image> resize_each(std::span<const Image> images, std::span<const ResizeOptions> options) {
  api::check_one_for_each("sets of options", options.size(), images.size());
  const auto queue = [each = std::vector(options.begin(), options.end())](const Item& item) {
    queue_resize(item, each[item.index]);
  };
  return api::apply(api::Inputs(images), {queue, kResizeEffort, true});
}

}  // namespace cudaimage
