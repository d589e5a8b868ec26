#include "engine/operations/filters.hpp"

#include "engine/api/image_call.hpp"
#include "engine/geometry/regions.hpp"
#include "engine/operations/costs.hpp"
#include "kernels/mask/mask.hpp"

namespace cudaimage {

using api::Inputs;
using Item = api::ImageOperation::Item;

struct api::DenoiserState {
  BilateralOptions options;
  std::mutex mutex;
  SignalPtr last_frame;
  DevicePtr device;  // of the history
  FrameDenoiser denoiser;
};

namespace {

void denoise(FrameDenoiser& denoiser, const Item& item, const BilateralOptions& options) {
  const api::Picture& input = item.input;
  item.output.allocate_like(input, item.device);
  denoiser.run(input.view, item.output.view, input.interlaced, input.provenance.is_suspect, options,
               item.workspace);
}

struct Mask {
  MaskOptions options;
  ShapeAreas shapes{{options.regions, options.polygons}, "a mask's"};
};

bool has_polygons(const MaskOptions& options) { return !options.polygons.empty(); }

void hide(const Item& item, const Mask& wanted) {
  const ImageView& input = item.input.view;
  const MaskOptions& options = wanted.options;
  api::Provenance& provenance = item.output.provenance;
  MaskSettings settings{options.mode, options.color, options.block, item.input.interlaced};
  const Rectangle cell = mask_cell(input.format, input.height, settings);
  std::vector<Rectangle> areas =
      wanted.shapes.in({input.width, input.height, provenance.orientation, cell.width, cell.height});
  std::ranges::copy(options.areas, std::back_inserter(areas));
  if (!areas.empty() && provenance.is_suspect) {
    areas = {{0, 0, input.width, input.height}};
    settings.mode = MaskMode::Solid;
  }
  provenance.derivation.is_whole &= areas.empty();
  item.output.allocate_like(item.input, item.device);
  item.workspace.stream().copy(item.output.view, input);
  mask(item.output.view, areas, settings, item.workspace);
}

}  // namespace

Image median(const Image& image, const MedianOptions& options) { return median({&image, 1}, options)[0]; }

std::vector<Image> median(std::span<const Image> images, const MedianOptions& options) {
  const auto queue = [options](const Item& item) {
    item.output.allocate_like(item.input, item.device);
    median_of_frame(item.input.view, item.output.view, item.input.interlaced, options, item.workspace);
  };
  return api::apply(Inputs(images), {queue, effort_of(settings_for(options, Format::GRAY8), Format::GRAY8)});
}

Image bilateral(const Image& image, const BilateralOptions& options) {
  return bilateral({&image, 1}, options)[0];
}

std::vector<Image> bilateral(std::span<const Image> images, const BilateralOptions& options) {
  if (options.history != 0) throw std::invalid_argument("bilateral() keeps no history: use a Denoiser");
  const auto queue = [options](const Item& item) {
    FrameDenoiser denoiser;
    denoise(denoiser, item, options);
  };
  return api::apply(Inputs(images), {queue, effort_of(options)});
}

Image joint_bilateral(const Image& map, const Image& guide, const JointBilateralOptions& options) {
  return joint_bilateral({&map, 1}, {&guide, 1}, options)[0];
}

std::vector<Image> joint_bilateral(std::span<const Image> maps, std::span<const Image> guides,
                                   const JointBilateralOptions& options) {
  api::check_one_for_each("guides", guides.size(), maps.size());
  const auto queue = [options](const Item& item) {
    item.output.allocate_like(item.input, item.device);
    item.output.provenance.is_suspect |= item.second->provenance.is_suspect;
    joint_bilateral_of_frame(item.input.view, item.second->view, item.output.view, item.input.interlaced,
                             options, item.workspace);
  };
  return api::apply(Inputs(maps, guides), {queue, effort_of(options)});
}

Image mask(const Image& image, const MaskOptions& options) { return mask({&image, 1}, options)[0]; }

std::vector<Image> mask(std::span<const Image> images, const MaskOptions& options) {
  const auto queue = [wanted = std::make_shared<Mask>(Mask{options})](const Item& item) {
    hide(item, *wanted);
  };
  return api::apply(Inputs(images), {queue, kMaskEffort, has_polygons(options)});
}

std::vector<Image> mask_each(std::span<const Image> images, std::span<const MaskOptions> options) {
  api::check_one_for_each("sets of options", options.size(), images.size());
  const auto queue = [each = std::vector(options.begin(), options.end())](const Item& item) {
    hide(item, {each[item.index]});
  };
  return api::apply(Inputs(images), {queue, kMaskEffort, std::ranges::any_of(options, has_polygons)});
}

Denoiser::Denoiser(const BilateralOptions& options) : state_(std::make_shared<api::DenoiserState>()) {
  state_->options = options;
}

Image Denoiser::operator()(const Image& frame) { return (*this)({&frame, 1})[0]; }

std::vector<Image> Denoiser::operator()(std::span<const Image> frames) {
  const Inputs inputs(frames);
  if (frames.empty()) return {};
  const std::lock_guard lock(state_->mutex);
  if (!state_->device) state_->device = inputs.client->device();
  if (state_->device != inputs.client->device())
    throw std::invalid_argument("a Denoiser's frames come from one device");
  const auto queue = [state = state_](const Item& item) { denoise(state->denoiser, item, state->options); };
  return api::apply(
      inputs, {.queue = queue, .effort = effort_of(state_->options), .last_frame = &state_->last_frame});
}

double Denoiser::noise() const { return state_->denoiser.noise(); }

}  // namespace cudaimage
