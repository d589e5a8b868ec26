#pragma once

#include "plugin/elements/jpegdec/decode_frame.hpp"
#include "plugin/elements/jpegdec/decoder.hpp"

namespace cudaimage::plugin {

// One input on its way through the queue: decoded on a stream, then reported and handed to the base class.
class Decoder::FrameJob final : public OutputJob {
 public:
  // Without a plan, nothing is put out.
  FrameJob(Decoder& owner, Task task, std::shared_ptr<const OutputPlan> plan, GstClockTime timestamp)
      : owner_(owner), plan_(std::move(plan)), task_(std::move(task)), timestamp_(timestamp) {}

  bool may_start_early() override;
  Scheduler::Ticket admit() override;
  void start() override;
  bool done() override { return !decoding_ || decoding_->done(); }
  void finish(Waiting waiting) override;
  GstFlowReturn deliver() override;

 private:
  bool uses_the_gpu() const;
  GstFlowReturn report();
  void follow_downstream();
  Result result();

  Decoder& owner_;
  DevicePtr device_ = owner_.device();  // of the task's bytes
  std::shared_ptr<const OutputPlan> plan_;
  Task task_;
  GstClockTime timestamp_;
  std::optional<FrameDecoding> decoding_;
  DecodedFrame decoded_;
};

}  // namespace cudaimage::plugin
