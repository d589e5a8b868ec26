#include "plugin/elements/jpegdec/frame_job.hpp"

#include <utility>

namespace cudaimage::plugin {

Decoder::FrameJob::~FrameJob() {
  if (frame_) gst_video_decoder_release_frame(owner_.decoder(), frame_.release());
}

void Decoder::FrameJob::run(Lane& lane) {
  if (plan_) decoded_ = decode_frame(task_.coded, task_.turn, *plan_->outlet, lane);
}

GstFlowReturn Decoder::FrameJob::deliver() {
  if (const GstFlowReturn flow = report(); flow != GST_FLOW_OK) return flow;
  if (!plan_) return gst_video_decoder_drop_frame(owner_.decoder(), frame_.release());
  // Inputs that were dropped before there were caps have taken no time in the base class.
  if (!owner_.applied_plan_) frame_->pts = timestamp();
  if (!negotiate()) {
    return GST_PAD_IS_FLUSHING(owner_.decoder()->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  }
  if (!task_.coded.pictures.empty()) {
    owner_.announce(task_.coded.pictures[0].header.metadata.orientation,
                    task_.turn != jpeg::Orientation::Upright);
  }
  if (task_.coded.pictures.empty() || !decoded_.report.damage.empty()) {
    GST_BUFFER_FLAG_SET(decoded_.buffer.get(), GST_BUFFER_FLAG_CORRUPTED);
  }
  constexpr guint kPassedFlags =
      GST_BUFFER_FLAG_CORRUPTED | GST_BUFFER_FLAG_MARKER | GST_BUFFER_FLAG_DROPPABLE;
  GST_BUFFER_FLAG_SET(decoded_.buffer.get(), GST_BUFFER_FLAGS(frame_->input_buffer) & kPassedFlags);
  frame_->output_buffer = decoded_.buffer.release();
  return gst_video_decoder_finish_frame(owner_.decoder(), frame_.release());
}

GstFlowReturn Decoder::FrameJob::report() {
  FaultLog& faults = owner_.faults_.value();
  const CodedFrame& coded = task_.coded;
  if (coded.pictures.empty()) {
    return task_.report_fault
               ? faults.bad_frame(FaultLog::Outcome::Dropped, coded.index, timestamp(), coded.fault)
               : GST_FLOW_OK;
  }
  faults.note(coded.pictures[0].header.quirks | decoded_.report.quirks);
  if (decoded_.report.cpu_fallback) ++owner_.stats()->cpu_fallbacks;
  if (!decoded_.report.damage.empty())
    return faults.bad_frame(FaultLog::Outcome::Damaged, coded.index, timestamp(), decoded_.report.damage);
  faults.good_frame();
  return GST_FLOW_OK;
}

// For input without timestamps, the one that follows from the frame rate.
GstClockTime Decoder::FrameJob::timestamp() const {
  const StreamLock lock(owner_.decoder()->stream_lock);
  int frames = 0, seconds = 1;
  if (owner_.input_caps_)
    gst_structure_get_fraction(gst_caps_get_structure(owner_.input_caps_.get(), 0), "framerate", &frames,
                               &seconds);
  if (GST_CLOCK_TIME_IS_VALID(frame_->pts) || frames <= 0) return frame_->pts;
  return gst_util_uint64_scale_int(task_.coded.index * GST_SECOND, seconds, frames);
}

// Downstream may have changed its mind while this frame was in flight, and would refuse it now.
bool Decoder::FrameJob::negotiate() {
  constexpr int kMostChanges = 8;
  const auto outdated = [this] { return plan_->generation != owner_.generation_; };
  for (int changes = 0; changes < kMostChanges && outdated(); ++changes) {
    const std::shared_ptr<const OutputPlan> old = std::exchange(plan_, owner_.plan_for(plan_->shape));
    if (plan_->outlet->format() != old->outlet->format()) owner_.queue().run_now(*this);
  }
  return owner_.apply(plan_);
}

}  // namespace cudaimage::plugin
