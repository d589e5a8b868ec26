#include "kernels/tensor/tensor.hpp"

#include "kernels/color/convert.hpp"
#include "kernels/jpeg/decode/batch.hpp"
#include "kernels/tensor/resample.hpp"

namespace cudaimage::tensor {
namespace {

ImageView reserve_picture(Format format, int width, int height, Arena& arena,
                          const Colorimetry& colorimetry = {}) {
  const ImageLayout layout = ImageLayout::aligned(format, width, height);
  return layout.view(arena.take(layout.size), colorimetry);
}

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

// The resampling of pictures whose planes are written by work that is queued.
class Resampler {
 public:
  explicit Resampler(Stream& stream) : stream_(stream) {}

  void add(const Resampling& resampling) {
    if (!stream_.on_gpu()) return resample_on_cpu(resampling);
    if (added_.size() == chains_.size()) chains_.emplace_back();
    added_.push_back(&chains_[added_.size()]);
    add_resampling(*added_.back(), resampling);
  }

  void launch() { KernelChain::launch_together(std::exchange(added_, {}), stream_); }

  // Of work that ended in an exception.
  void forget() {
    for (KernelChain* chain : std::exchange(added_, {})) chain->clear();
  }

 private:
  Stream& stream_;
  std::deque<KernelChain> chains_;
  std::vector<KernelChain*> added_;
};

// Files that are decoded together. Their number and their pixels are bounded, and so is the memory.
class Round {
 public:
  Round(const Settings& settings, Workspace& workspace) : settings_(settings), workspace_(workspace) {
    resampler_.forget();
  }

  bool is_full() const {
    constexpr int64_t kMostPixels = 16'000'000;
    return !stream_.on_gpu() ? !pictures_.empty()
                             : pictures_.size() == jpeg::BatchDecoder::kMostFiles || pixels_ >= kMostPixels;
  }

  void add(const FileInput& file, uint8_t* slot, SlotReport& report) {
    report.fault = file.fault;
    try {
      if (report.fault.empty()) pictures_.push_back(describe(file, slot, report));
    } catch (const jpeg::UnusableFile& error) {
      report.fault = error.what();
    } catch (const std::invalid_argument& error) {
      report.fault = error.what();
    }
    if (!report.fault.empty()) return clear(slot);
    pixels_ +=
        int64_t{report.geometry.picture_height} * std::max(report.geometry.picture_width, settings_.width);
  }

  void run() {
    std::vector<Picture*> shared, alone;
    std::vector<jpeg::BatchDecoder::File> files;
    for (Picture& picture : pictures_) {
      const bool shares = stream_.on_gpu() && jpeg::BatchDecoder::takes(picture.header);
      (shares ? shared : alone).push_back(&picture);
      if (shares) files.push_back({&picture.header, picture.bytes});
    }
    if (!files.empty()) decode_together(files, shared, alone);
    for (Picture* picture : alone) decode_alone(*picture);
    resampler_.launch();
    stream_.wait(stream_.fence(), Waiting::Thrifty);
  }

 private:
  struct Picture {
    std::span<const uint8_t> bytes;
    jpeg::Header header;
    jpeg::Orientation turn;
    Placement placement;
    uint8_t* slot;
    SlotReport& report;
    jpeg::Attempt attempt = jpeg::Attempt::Quick;
  };

  Picture describe(const FileInput& file, uint8_t* slot, SlotReport& report) const {
    jpeg::Header header = jpeg::read_header(file.bytes, settings_.max_pixels);
    header.colorimetry = {};  // Pillow knows no limited range
    const jpeg::Orientation turn =
        settings_.auto_orient ? header.metadata.orientation : jpeg::Orientation::Upright;
    Geometry& geometry = report.geometry;
    geometry.picture_width = jpeg::swaps_sides(turn) ? header.height : header.width;
    geometry.picture_height = jpeg::swaps_sides(turn) ? header.width : header.height;
    const Placement placement =
        place(geometry.picture_width, geometry.picture_height, file.variation, settings_);
    geometry = placement.geometry;
    return {file.bytes, std::move(header), turn, placement, slot, report};
  }

  void clear(uint8_t* slot) { stream_.fill(slot, 0, settings_.slot_bytes()); }

  ImageView reserve_rgb(const Picture& picture) {
    const Geometry& geometry = picture.report.geometry;
    return reserve_picture(Format::RGBP, geometry.picture_width, geometry.picture_height, arena_);
  }

  void resample(const color::RgbSource& source, const Picture& picture) {
    resampler_.add(plan_resampling(source, picture.placement, settings_, picture.slot, arena_));
  }

  // Returns whether the picture is sound.
  bool take_report(Picture& picture, const jpeg::DecodeReport& report) {
    picture.report.fault = report.damage;
    picture.report.cpu_fallback = report.cpu_fallback;
    if (!report.damage.empty()) clear(picture.slot);
    return report.damage.empty();
  }

  // Adds to `alone` those that need more.
  void decode_together(std::span<const jpeg::BatchDecoder::File> files, std::span<Picture* const> pictures,
                       std::vector<Picture*>& alone) {
    auto& decoder = workspace_.state<jpeg::BatchDecoder>();
    decoder.start(files, arena_);
    KernelChain turns;
    for (size_t index = 0; index < pictures.size(); ++index) {
      const std::optional<jpeg::PlanarPicture>& planar = decoder.picture(index);
      const Picture& picture = *pictures[index];
      if (!planar) continue;
      if (picture.turn == jpeg::Orientation::Upright) {
        resample(jpeg::rgb_source(*planar), picture);
      } else {
        const ImageView upright = reserve_rgb(picture);
        color::add_conversion(turns, jpeg::plan_rgb_conversion(*planar, upright, picture.turn));
        resample(source_of(upright), picture);
      }
    }
    turns.launch_singly(stream_);
    resampler_.launch();
    stream_.wait(stream_.fence(), Waiting::Thrifty);
    for (size_t index = 0; index < pictures.size(); ++index) {
      const jpeg::DecodeReport report =
          decoder.picture(index) ? decoder.report(index)
                                 : jpeg::DecodeReport{.damage = {}, .next_attempt = jpeg::Attempt::Quick};
      if (!report.next_attempt) {
        take_report(*pictures[index], report);
        continue;
      }
      pictures[index]->attempt = *report.next_attempt;
      alone.push_back(pictures[index]);
    }
  }

  void decode_alone(Picture& picture) {
    Interruption::check();
    const ImageView rgb = reserve_rgb(picture);
    const jpeg::DecodeOptions options{.turn = picture.turn, .attempt = picture.attempt};
    if (take_report(picture, jpeg::decode(picture.header, picture.bytes, rgb, options, workspace_)))
      resample(source_of(rgb), picture);
  }

  const Settings& settings_;
  Workspace& workspace_;
  Stream& stream_ = workspace_.stream();
  Resampler& resampler_ = workspace_.state<Resampler>();
  Arena arena_{stream_, size_t{8} << 20};
  std::vector<Picture> pictures_;
  int64_t pixels_ = 0;
};

}  // namespace

std::vector<SlotReport> fill_from_files(std::span<const FileInput> files, const Settings& settings,
                                        uint8_t* slots, Workspace& workspace) {
  std::vector<SlotReport> reports(files.size());
  for (size_t index = 0; index < files.size();) {
    Interruption::check();
    Round round(settings, workspace);
    try {
      for (; index < files.size() && !round.is_full(); ++index)
        round.add(files[index], slots + index * settings.slot_bytes(), reports[index]);
      round.run();
    } catch (const std::exception&) {
      workspace.stream().finish();  // before the slots and the round's memory go
      throw;
    }
  }
  return reports;
}

SlotReport fill_from_picture(const ImageView& picture, const Variation& variation, const Settings& settings,
                             uint8_t* slot, Workspace& workspace) {
  const Placement placement = place(picture.width, picture.height, variation, settings);
  constexpr size_t kTableBytes = size_t{64} << 10;
  Arena arena(workspace.stream(), kTableBytes);
  ImageView planar = picture;
  if (!can_be_read_in_runs(picture)) {
    planar = reserve_picture(planar_twin(picture.format), picture.width, picture.height, arena,
                             picture.colorimetry);
    convert(picture, planar, std::nullopt, workspace);
  }
  auto& resampler = workspace.state<Resampler>();
  resampler.forget();
  resampler.add(plan_resampling(source_of(planar), placement, settings, slot, arena));
  resampler.launch();
  return {placement.geometry};
}

}  // namespace cudaimage::tensor
