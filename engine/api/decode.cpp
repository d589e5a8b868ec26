#include "engine/api/files.hpp"
#include "engine/geometry/mapping.hpp"
#include "engine/operations/costs.hpp"
#include "kernels/core/arguments.hpp"

namespace cudaimage {
namespace {

using namespace api;

struct DecodeSlice {
  Client& client;
  DecodeOptions options;
  std::vector<File> files;
  std::vector<PicturePtr> outputs;
};

class Decoding {
 public:
  explicit Decoding(const DecodeSlice& slice) : slice_(slice) {
    std::vector<jpeg::DecodeTask> tasks;
    for (size_t index = 0; index < slice.files.size(); ++index) {
      slice.outputs[index]->attempt([&] {
        tasks.push_back(prepare(slice.files[index], *slice.outputs[index]));
        decoded_.push_back(slice.outputs[index].get());
      });
    }
    int64_t pixels = 0;
    for (const jpeg::DecodeTask& task : tasks) {
      pixels += int64_t{task.header->width} * task.header->height;
      is_long_ |= cudaimage::is_long(*task.header);
    }
    ticket_ = slice.client.device()->admit(codec_cost(pixels, is_long_));
    batch_.emplace(std::move(tasks), lease_.emplace(slice.client.device()).idle_workspace());
  }

  bool is_long() const { return is_long_; }

  void finish(Waiting waiting) {
    const std::vector<jpeg::DecodeBatch::Outcome> outcomes = batch_->finish(waiting);
    for (size_t index = 0; index < outcomes.size(); ++index) {
      const auto& [report, failure] = outcomes[index];
      Picture& picture = *decoded_[index];
      picture.failure = failure;
      picture.provenance.damage = report.damage;
      picture.provenance.is_suspect = !report.damage.empty() || report.leftover == jpeg::Leftover::Blocks;
    }
  }

 private:
  jpeg::DecodeTask prepare(const File& file, Picture& picture) {
    const DecodeOptions& options = slice_.options;
    SharedDevice& device = *slice_.client.device();
    const std::span<const uint8_t> bytes = files_.emplace_back(file).bytes();
    jpeg::Header& header = headers_.emplace_back(jpeg::read_header(bytes, options.max_pixels));
    if (options.as_pillow) header.colorimetry = {};
    if (options.as_pillow && !options.to_srgb && has_inks(header.color_space)) {
      header.metadata.icc_profile.clear();
    } else {
      slice_.client.profiles().settle(header, options.to_srgb);
    }

    const Orientation turn = options.auto_orient ? header.metadata.orientation : Orientation::Upright;
    const Mapping turning = Mapping::turning(header.width, header.height, turn);
    const Format format = options.format.value_or(header.default_format(turn));
    if (options.format)
      check_layout("result for this file", {format},
                   header.can_be_deep() ? std::span<const Format>(kDecoderFormats) : kOutputFormats);
    const bool keeps_colors = !header.to_srgb && format_info(format).model != ColorModel::Rgb;
    picture.allocate(device, format, turning.target.width, turning.target.height,
                     keeps_colors ? header.colorimetry : Colorimetry{});
    const Orientation left = options.auto_orient ? Orientation::Upright : header.metadata.orientation;
    picture.provenance = {std::make_shared<const jpeg::Metadata>(std::move(header.metadata)),
                          {header.width, header.height, turning.map_places({})},
                          left,
                          swaps_sides(turn)};
    const jpeg::Aim aim = device.is_busy() ? jpeg::Aim::Throughput : jpeg::Aim::Latency;
    return {&header,
            bytes,
            picture.view,
            {.turn = turn,
             .scale_samples = options.scale_samples,
             .aim = aim,
             .uses_graph = slice_.client.has_workers()}};
  }

  const DecodeSlice& slice_;
  std::deque<OpenFile> files_;
  std::deque<jpeg::Header> headers_;
  std::vector<Picture*> decoded_;
  bool is_long_ = false;
  Scheduler::Ticket ticket_;
  std::optional<StreamLease> lease_;
  std::optional<jpeg::DecodeBatch> batch_;
};

// Whether starting it takes less time than waking a thread.
bool starts_quickly(const File& file) {
  try {
    return !Access::path(file) && jpeg::read_header(Access::bytes(file)).is_quick;
  } catch (const UnusableFile&) {
    return false;
  }
}

}  // namespace

Image Device::decode(const File& file, const DecodeOptions& options) const {
  return decode({&file, 1}, options)[0];
}

std::vector<Image> Device::decode(std::span<const File> files, const DecodeOptions& options) const {
  const size_t slice_size = Access::client(*this)->slice_size(files.size());
  std::vector<Image> results;
  std::vector<Task> tasks;
  for (size_t first = 0; first < files.size(); first += slice_size) {
    const std::span<const File> own = files.subspan(first, std::min(slice_size, files.size() - first));
    const auto signal = std::make_shared<Signal>();
    DecodeSlice slice{*client_, options, {own.begin(), own.end()}, {}};
    while (slice.outputs.size() < own.size()) {
      slice.outputs.push_back(std::make_shared<Picture>(Picture{{signal}}));
      results.push_back(Access::make<Image>(client_, slice.outputs.back()));
    }
    auto start = [slice = std::move(slice)] {
      const auto decoding = std::make_shared<Decoding>(slice);
      return Task::Rest{[decoding](Waiting waiting) { decoding->finish(waiting); }, decoding->is_long()};
    };
    tasks.push_back({.start = std::move(start),
                     .output = signal,
                     .needs_worker = !on_gpu() || files.size() > 1 || !starts_quickly(own[0])});
  }
  client_->submit(std::move(tasks));
  return results;
}

}  // namespace cudaimage
