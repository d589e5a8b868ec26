#include "kernels/jpeg/encode/encode.hpp"

#include <climits>

#include "engine/api/image_call.hpp"
#include "engine/operations/costs.hpp"
#include "engine/operations/rate_control.hpp"
#include "engine/operations/written_metadata.hpp"
#include "kernels/core/arguments.hpp"

namespace cudaimage {

struct api::EncoderState {
  EncodeOptions options;
  double frame_seconds = 0;
  std::mutex mutex;
  SignalPtr last_frame;
  RateControl rate_control;
};

namespace {

using namespace api;

jpeg::Metadata metadata_of(const Picture& picture, MetadataChoice choice) {
  const Provenance& provenance = picture.provenance;
  if (choice == MetadataChoice::None) return {};
  if (!provenance.file) return {provenance.orientation};
  const jpeg::Metadata& file = *provenance.file;
  jpeg::Metadata own{provenance.orientation, file.icc_profile, file.pixel_aspect_width,
                     file.pixel_aspect_height};
  if (provenance.has_swapped_sides) std::swap(own.pixel_aspect_width, own.pixel_aspect_height);
  own.derivation = provenance.derivation;
  return written_metadata(choice, std::move(own), file, picture.view.width, picture.view.height);
}

struct EncodeSlice {
  DevicePtr device;
  EncodeOptions options;
  std::vector<PicturePtr> inputs;
  std::vector<std::shared_ptr<JpegState>> outputs;
  std::shared_ptr<EncoderState> stream;  // if the one input is a frame of it
  std::optional<double> seconds;
};

class Encoding {
 public:
  explicit Encoding(const EncodeSlice& slice)
      : slice_(slice),
        submission_(slice.device, slice.inputs, kCodecEffort),
        batch_(submission_.lease.workspace(), slice.inputs.size()),
        suggestion_(slice.stream ? slice.stream->rate_control.suggestion() : std::nullopt),
        metadata_(slice.inputs.size()) {
    for (size_t index = 0; index < slice.inputs.size(); ++index) {
      slice.outputs[index]->attempt([&] {
        slice.inputs[index]->wait();
        metadata_[index] = metadata_of(*slice.inputs[index], slice.options.metadata);
        start(index, first_quality());
      });
    }
    submission_.lease.end().record();
  }

  void finish(Waiting waiting) {
    submission_.lease.wait(waiting);
    for (size_t index = 0; index < slice_.outputs.size(); ++index) {
      if (!slice_.outputs[index]->failure) slice_.outputs[index]->attempt([&] { collect(index, waiting); });
    }
  }

 private:
  int first_quality() const { return std::min(slice_.options.quality, suggestion_.value_or(INT_MAX)); }

  void start(size_t index, int quality) {
    EncodeOptions options = slice_.options;
    options.quality = quality;
    jpeg::start_encode(slice_.inputs[index]->view, options, metadata_[index], batch_.select(index));
  }

  void collect(size_t index, Waiting waiting) {
    JpegState& output = *slice_.outputs[index];
    std::span<const std::byte> file = std::as_bytes(jpeg::finish_encode(batch_.select(index)));
    int last_quality = output.quality = first_quality();
    if (const SizeLimits limits{slice_.options.bitrate, slice_.options.max_frame_bytes}; limits.any()) {
      const auto encode_again = [&](int quality, bool keeps_last) {
        if (keeps_last) output.bytes.assign(file.begin(), file.end());
        start(index, last_quality = quality);
        submission_.lease.stream().submit_deferred();
        submission_.lease.wait(waiting);
        file = std::as_bytes(jpeg::finish_encode(batch_.select(index)));
        return file.size();
      };
      RateControl alone;
      const auto [trial, fits] =
          (slice_.stream ? slice_.stream->rate_control : alone)
              .settle({limits, slice_.options.quality, slice_.seconds,
                       slice_.stream ? slice_.stream->frame_seconds : 0, suggestion_.has_value()},
                      {last_quality, static_cast<double>(file.size())}, encode_again);
      if (!fits)
        throw std::runtime_error("the picture was not encoded: " + RateControl::why_dropped(limits, trial));
      output.quality = trial.quality;
    }
    if (output.quality == last_quality) output.bytes.assign(file.begin(), file.end());
  }

  const EncodeSlice& slice_;
  Submission submission_;
  Batch batch_;
  std::optional<int> suggestion_;
  std::vector<jpeg::Metadata> metadata_;
};

std::vector<Jpeg> encode_all(std::span<const Image> images, const EncodeOptions& options,
                             const std::shared_ptr<EncoderState>& stream, std::optional<double> seconds) {
  check_range("the bitrate", options.bitrate, 0, INT_MAX);
  check_range("max_frame_bytes", options.max_frame_bytes, 0, INT_MAX);
  const Inputs inputs(images);
  std::vector<Jpeg> results;
  inputs.submit(stream ? 1 : inputs.slice_size(true), [&](size_t first, size_t count) {
    const auto signal = std::make_shared<Signal>();
    EncodeSlice slice{inputs.client->device(), options, {}, {}, stream, seconds};
    for (const PicturePtr& input : std::span(inputs.pictures).subspan(first, count)) {
      slice.inputs.push_back(input);
      slice.outputs.push_back(std::make_shared<JpegState>(JpegState{{signal}}));
      results.push_back(Access::make<Jpeg>(inputs.client, slice.outputs.back()));
    }
    auto start = [slice = std::move(slice)] {
      return Task::Rest{
          [encoding = std::make_shared<Encoding>(slice)](Waiting waiting) { encoding->finish(waiting); }};
    };
    return Task{std::move(start), signal, {stream ? std::exchange(stream->last_frame, signal) : nullptr}};
  });
  return results;
}

}  // namespace

Jpeg encode(const Image& image, const EncodeOptions& options) { return encode({&image, 1}, options)[0]; }

std::vector<Jpeg> encode(std::span<const Image> images, const EncodeOptions& options) {
  if (options.bitrate != 0) throw std::invalid_argument("encode() holds no bitrate: use an Encoder");
  return encode_all(images, options, nullptr, std::nullopt);
}

Encoder::Encoder(const EncodeOptions& options, double frames_a_second)
    : state_(std::make_shared<api::EncoderState>()) {
  check_positive("the frame rate", frames_a_second);
  state_->options = options;
  state_->frame_seconds = 1 / frames_a_second;
}

Jpeg Encoder::operator()(const Image& frame, std::optional<double> seconds) {
  const std::lock_guard lock(state_->mutex);
  return encode_all({&frame, 1}, state_->options, state_, seconds)[0];
}

std::vector<Jpeg> Encoder::operator()(std::span<const Image> frames) {
  const std::lock_guard lock(state_->mutex);
  return encode_all(frames, state_->options, state_, std::nullopt);
}

}  // namespace cudaimage
