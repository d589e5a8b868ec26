#pragma once

#include "plugin/elements/jpegenc/encoder.hpp"
#include "plugin/runtime/input_frame.hpp"

namespace cudaimage::plugin {

// One frame on its way through the queue, with the settings and the metadata that held when it came.
class Encoder::FrameJob final : public OutputJob {
 public:
  // A frame that is skipped is not encoded, and the base class counts it as late.
  FrameJob(Encoder& owner, BufferPtr frame, bool skipped);

  RunOn run_on() const;

  void start() override;
  bool done() override { return !lease_ || lease_->end().reached(); }
  void finish(Waiting waiting) override;
  GstFlowReturn deliver() override;

  // During deliver(), with the base class's record of the frame.
  GstFlowReturn handle_frame(CodecFramePtr frame);

 private:
  void take_limits(const SizeLimits& limits);
  void start_encode();
  void collect_file(Waiting waiting);
  void follow_downstream();
  void keep_to_limits();

  Encoder& owner_;
  DevicePtr device_ = owner_.device();
  BufferPtr frame_;
  Input input_;
  EncodeOptions settings_;
  jpeg::Metadata metadata_;
  std::shared_ptr<const OutputPlan> plan_;
  bool skipped_;
  std::optional<RateControl::Frame> limited_;
  Waiting waiting_ = Waiting::Eager;
  std::optional<InputFrame> pixels_;  // outlives the stream, which waits if the job is discarded
  std::optional<StreamLease> lease_;
  std::span<const uint8_t> file_;  // in the stream's memory, or the kept one
  std::vector<uint8_t> kept_file_;
};

}  // namespace cudaimage::plugin
