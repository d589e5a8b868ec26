#pragma once

#include "plugin/elements/jpegenc/encoder.hpp"
#include "plugin/runtime/input_frame.hpp"

namespace cudaimage::plugin {

// One frame on its way through the queue, with the settings and the metadata that held when it came.
class Encoder::FrameJob final : public Job {
 public:
  // A frame that is skipped is not encoded, and the base class counts it as late.
  FrameJob(Encoder& owner, BufferPtr frame, bool skipped);

  Starter starter() const;

  void start() override;
  bool done() override { return !lane_ || lane_->done(); }
  void finish(Waiting waiting) override;
  GstFlowReturn deliver() override;

  // During deliver(), with the base class's record of the frame.
  GstFlowReturn handle_frame(CodecFramePtr frame);

 private:
  void follow_downstream();

  Encoder& owner_;
  DevicePtr device_ = owner_.device();
  BufferPtr frame_;
  Input input_;
  jpeg::EncodeSettings settings_;
  jpeg::Metadata metadata_;
  std::shared_ptr<const OutputPlan> plan_;
  bool skipped_;
  std::optional<InputFrame> pixels_;  // outlives the lane, which waits if the job is discarded
  std::optional<Lane> lane_;
  std::span<const uint8_t> file_;  // in the lane's memory
};

}  // namespace cudaimage::plugin
