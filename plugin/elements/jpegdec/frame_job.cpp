#include "plugin/elements/jpegdec/frame_job.hpp"

#include <utility>

#include "engine/operations/costs.hpp"
#include "plugin/gst/metas.hpp"
#include "plugin/runtime/trace.hpp"

namespace cudaimage::plugin {

bool Decoder::FrameJob::uses_the_gpu() const {
  const std::vector<CodedFrame::Picture>& pictures = task_.coded.pictures;
  return plan_ && device_->on_gpu() && (pictures.empty() || !pictures[0].header.is_arithmetic);
}

bool Decoder::FrameJob::may_start_early() { return !uses_the_gpu() || device_->has_room_to_spare(); }

Scheduler::Ticket Decoder::FrameJob::admit() {
  if (!uses_the_gpu()) return nullptr;
  const std::vector<CodedFrame::Picture>& pictures = task_.coded.pictures;
  return device_->admit(codec_cost(int64_t{plan_->shape.width} * plan_->shape.height,
                                   !pictures.empty() && is_long(pictures[0].header)));
}

void Decoder::FrameJob::start() {
  const TraceRange range(owner_.element());
  const Interruption interruption = owner_.interruptible();
  const jpeg::DecodeSettings options{.turn = task_.turn,
                                     .scale_samples = task_.scale_samples,
                                     .aim = device_->is_busy() ? jpeg::Aim::Throughput : jpeg::Aim::Latency,
                                     .spares_the_host = task_.is_live};
  if (plan_) decoding_.emplace(task_.coded, options, plan_->outlet);
}

void Decoder::FrameJob::finish(Waiting waiting) {
  const Interruption interruption = owner_.interruptible();
  if (decoding_) decoded_ = decoding_->finish(waiting);
  decoding_.reset();
}

GstFlowReturn Decoder::FrameJob::deliver() {
  if (const GstFlowReturn flow = report(); flow != GST_FLOW_OK) return flow;
  if (plan_) follow_downstream();
  // decodebin links its pad in answer to the first caps, and only then is it known who takes the frames.
  if (plan_ && !owner_.applied_plan_) {
    owner_.negotiate_first(plan_);
    follow_downstream();
  }
  BufferPtr stamp = std::move(task_.coded.stamp);
  attach_result(stamp.get(), result());
  task_.coded.pictures.clear();  // upstream may need the buffer while downstream blocks
  return owner_.pass_to_base(std::move(stamp));
}

Decoder::Result Decoder::FrameJob::result() {
  Result result{plan_, std::move(decoded_.buffer), timestamp_};
  if (!plan_) return result;
  const std::vector<CodedFrame::Picture>& pictures = task_.coded.pictures;
  if (!pictures.empty())
    result.orientation = {pictures[0].header.metadata.orientation, task_.turn != Orientation::Upright,
                          task_.upstream_orientation};
  if (pictures.empty() || !decoded_.report.damage.empty())
    GST_BUFFER_FLAG_SET(result.buffer.get(), GST_BUFFER_FLAG_CORRUPTED);
  if (!pictures.empty() && owner_.suspicion_.judge(task_.coded, decoded_.report))
    GST_BUFFER_FLAG_SET(result.buffer.get(), kSuspectFlag);
  return result;
}

GstFlowReturn Decoder::FrameJob::report() {
  FaultLog& faults = owner_.faults_;
  const CodedFrame& coded = task_.coded;
  if (coded.pictures.empty()) {
    return task_.report_fault
               ? faults.bad_frame(FaultLog::Outcome::Dropped, coded.index, timestamp_, coded.fault)
               : GST_FLOW_OK;
  }
  faults.note(coded.pictures[0].header.quirks | decoded_.report.quirks);
  if (decoded_.report.cpu_fallback) ++owner_.stats()->cpu_fallbacks;
  if (!decoded_.report.damage.empty())
    return faults.bad_frame(FaultLog::Outcome::Damaged, coded.index, timestamp_, decoded_.report.damage);
  faults.good_frame();
  return GST_FLOW_OK;
}

// Downstream may have changed its mind while this frame was in flight, and would refuse it now.
void Decoder::FrameJob::follow_downstream() {
  constexpr int kMostChanges = 8;
  const auto outdated = [this] { return plan_->generation != owner_.downstream().generation(); };
  for (int changes = 0; changes < kMostChanges && outdated(); ++changes) {
    const std::shared_ptr<const OutputPlan> old =
        std::exchange(plan_, owner_.planner_.plan_for(plan_->shape, plan_->input_caps.get()));
    if (plan_->outlet.format == old->outlet.format) continue;
    start();
    finish(Waiting::Eager);
  }
}

}  // namespace cudaimage::plugin
