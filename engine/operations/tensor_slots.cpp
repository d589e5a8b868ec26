#include "engine/operations/tensor_slots.hpp"

#include <algorithm>

#include "engine/operations/costs.hpp"
#include "kernels/color/convert.hpp"
#include "kernels/core/arguments.hpp"

namespace cudaimage::tensor {
namespace {

// It is set so high that only a few rounds of small files are admitted at once. They keep a GPU busy, and
// more would only take memory.
constexpr double kWorkOfAFile = 3.3e7;

struct PlanarCopy : Scratch {
  using Scratch::Scratch;
};

bool can_be_read_in_runs(const ImageView& picture) {
  const auto is_aligned_plane = [](const Plane& plane) {
    return is_aligned(plane.data, color::kRunPixels) && plane.stride % color::kRunPixels == 0;
  };
  return picture.format == planar_twin(picture.format) &&
         std::ranges::all_of(picture.planes, is_aligned_plane);
}

// A planar picture is read as the file with those planes would be.
color::RgbSource source_of(const ImageView& picture) {
  const FormatInfo& info = picture.info();
  using enum color::ColorSpace;
  jpeg::PlanarPicture planar{
      info.model == ColorModel::Rgb ? Rgb : (info.model == ColorModel::Yuv ? YCbCr : Grey),
      picture.colorimetry,
      {},
      {}};
  jpeg::Frame& frame = planar.frame;
  frame.component_count = info.component_count;
  frame.max_sampling_x = frame.max_sampling_y = 2;
  for (int index = 0; index < info.component_count; ++index) {
    const auto [view, shift_x, shift_y] = picture.subsampled_component(index);
    planar.planes[index] = view;
    frame.components[index] = {
        .sampling_x = 2 >> shift_x, .sampling_y = 2 >> shift_y, .width = view.width, .height = view.height};
  }
  return jpeg::rgb_source(planar);
}

}  // namespace

SlotFiller::SlotFiller(DevicePtr device, std::span<const FileInput> files, const Settings& settings,
                       uint8_t* slots, std::span<SlotReport> reports, Waiting waiting)
    : device_(std::move(device)), settings_(settings), slots_(slots), reports_(reports), waiting_(waiting) {
  for (size_t index = 0; index < files.size(); ++index) {
    reports[index] = {.fault = files[index].fault};
    try {
      if (!files[index].fault.empty()) continue;
      Picture picture = describe(files[index], index);
      (device_->on_gpu() && is_long(picture.header) ? long_ : brief_).push_back(std::move(picture));
    } catch (const UnusableFile& error) {
      reports[index].fault = error.what();
    } catch (const std::invalid_argument& error) {
      reports[index].fault = error.what();
    }
  }
  const Context::Scope scope(device_->context());
  try {
    run_rounds(long_, long_round_);
    std::optional<Round> brief_round;
    run_rounds(brief_, brief_round);
    finish(brief_round);
  } catch (const std::exception&) {
    long_round_.reset();  // with the context current
    throw;
  }
}

SlotFiller::~SlotFiller() {
  const Context::Scope scope(device_->context());
  long_round_.reset();
}

SlotFiller::Picture SlotFiller::describe(const FileInput& file, size_t index) const {
  jpeg::Header header = jpeg::read_header(file.bytes, settings_.max_pixels);
  header.colorimetry = {};  // Pillow knows no limited range
  const Orientation turn = settings_.auto_orient ? header.metadata.orientation : Orientation::Upright;
  Geometry& geometry = reports_[index].geometry;
  geometry.picture_width = swaps_sides(turn) ? header.height : header.width;
  geometry.picture_height = swaps_sides(turn) ? header.width : header.height;
  const Placement placement =
      place(geometry.picture_width, geometry.picture_height, file.variation, settings_);
  geometry = placement.geometry;
  return {file.bytes, std::move(header), turn, placement, index};
}

jpeg::DecodeTask SlotFiller::task_for(Picture& picture) const {
  std::optional<ImageView> rgb;
  if (picture.turn != Orientation::Upright || picture.header.has_deep_planes) {
    const Geometry& geometry = picture.placement.geometry;
    const ImageLayout layout =
        ImageLayout::aligned(Format::RGBP, geometry.picture_width, geometry.picture_height);
    picture.rgb = device_->take(device_->image_memory(), layout.size);
    rgb = layout.view(picture.rgb->data());
  }
  const jpeg::Aim aim =
      reports_.size() > 1 || device_->is_busy() ? jpeg::Aim::Throughput : jpeg::Aim::Latency;
  return {&picture.header,
          picture.bytes,
          rgb,
          {.turn = picture.turn, .aim = aim, .uses_graph = false},
          [this, &picture, rgb](const jpeg::PlanarPicture& planes, Workspace& workspace) {
            const Rectangle part{planes.left, planes.top, planes.frame.width, planes.frame.height};
            resample(rgb ? source_of(*rgb) : jpeg::rgb_source(planes),
                     rgb ? picture.placement : picture.placement.within(part), settings_, slot(picture.index),
                     workspace);
          },
          area_read(picture.placement, settings_.method)};
}

SlotFiller::Round::Round(SlotFiller& owner, std::span<Picture> own, const Cost& cost)
    : pictures(own), lease(owner.device_) {
  std::vector<jpeg::DecodeTask> tasks;
  for (Picture& picture : pictures) tasks.push_back(owner.task_for(picture));
  decoding.emplace(std::move(tasks), lease.idle_workspace(), [&] { ticket = owner.device_->admit(cost); });
}

// The last round is left under way.
void SlotFiller::run_rounds(std::span<Picture> pictures, std::optional<Round>& round) {
  const int64_t most_pixels = device_->on_gpu() ? 16'000'000 : 1;
  while (!pictures.empty()) {
    finish(round);
    Interruption::check();
    size_t count = 0;
    int64_t pixels = 0;
    for (; count < pictures.size() && pixels < most_pixels; ++count) {
      const Geometry& geometry = pictures[count].placement.geometry;
      pixels += int64_t{geometry.picture_height} * std::max(geometry.picture_width, settings_.width);
    }
    Cost cost = codec_cost(pixels, is_long(pictures[0].header));
    cost.work += kWorkOfAFile * static_cast<double>(count);
    if (cost.kind == Cost::Kind::Brief) cost.kind = Cost::Kind::Batch;
    round.emplace(*this, pictures.first(count), cost);
    pictures = pictures.subspan(count);
  }
}

void SlotFiller::finish(std::optional<Round>& round) {
  if (!round) return;
  const std::vector<jpeg::DecodeBatch::Outcome> outcomes = round->decoding->finish(waiting_);
  for (size_t index = 0; index < outcomes.size(); ++index) {
    if (outcomes[index].failure) std::rethrow_exception(outcomes[index].failure);
    Picture& picture = round->pictures[index];
    picture.rgb.reset();
    if (!settings_.keeps_damaged) reports_[picture.index].fault = outcomes[index].report.damage;
    reports_[picture.index].cpu_fallback = outcomes[index].report.cpu_fallback;
  }
  round.reset();
}

void SlotFiller::finish() {
  const Context::Scope scope(device_->context());
  finish(long_round_);
  std::optional<StreamLease> lease;
  for (size_t index = 0; index < reports_.size(); ++index) {
    if (reports_[index].fault.empty()) continue;
    if (!lease) lease.emplace(device_);
    lease->stream().fill(slot(index), 0, settings_.slot_bytes());
  }
  if (lease) lease->wait(waiting_);
}

SlotReport fill_from_picture(const ImageView& picture, const Variation& variation, const Settings& settings,
                             uint8_t* slot, Workspace& workspace) {
  check_layout("input of a tensor", picture, kFilterFormats);
  const Placement placement = place(picture.width, picture.height, variation, settings);
  ImageView planar = picture;
  if (!can_be_read_in_runs(picture)) {
    planar = workspace.state<PlanarCopy>().reserve_picture(planar_twin(picture.format), picture.width,
                                                           picture.height, picture.colorimetry);
    convert(picture, planar, std::nullopt, workspace);
  }
  resample(source_of(planar), placement, settings, slot, workspace);
  return {placement.geometry};
}

}  // namespace cudaimage::tensor
