#pragma once

#include "plugin/elements/jpegdec/decoder.hpp"

namespace cudaimage::plugin {

// One input on its way through the queue: decoded on a lane, then reported and handed to the base class.
class Decoder::FrameJob final : public Job {
 public:
  // Without a plan, nothing is put out.
  FrameJob(Decoder& owner, CodecFramePtr frame, Task task, std::shared_ptr<const OutputPlan> plan)
      : owner_(owner), frame_(std::move(frame)), task_(std::move(task)), plan_(std::move(plan)) {}
  ~FrameJob() override;

  void run(Lane& lane) override;
  GstFlowReturn deliver() override;

 private:
  GstFlowReturn report();
  GstClockTime timestamp() const;
  bool negotiate();

  Decoder& owner_;
  CodecFramePtr frame_;
  Task task_;
  std::shared_ptr<const OutputPlan> plan_;
  DecodedFrame decoded_;
};

}  // namespace cudaimage::plugin
