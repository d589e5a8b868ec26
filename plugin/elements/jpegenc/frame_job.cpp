#include "plugin/elements/jpegenc/frame_job.hpp"

#include <utility>

#include "plugin/gst/metas.hpp"
#include "plugin/runtime/trace.hpp"

namespace cudaimage::plugin {

Encoder::FrameJob::FrameJob(Encoder& owner, BufferPtr frame, bool skipped)
    : owner_(owner),
      frame_(std::move(frame)),
      input_(owner.input_.value()),
      settings_(owner.settings_.get()),
      metadata_(metadata_to_write(
          owner.metadata_.get().choice,
          {owner.orientation_, {}, input_.pixel_aspect_width, input_.pixel_aspect_height}, frame_.get(),
          owner.encoder()->sinkpad, input_.format.layout.width, input_.format.layout.height)),
      plan_(owner.plan_for({input_.format.layout.format, settings_.subsampling, settings_.progressive,
                            settings_.convert_color})),
      skipped_(skipped) {}

// A camera's thread has time for an upload.
Starter Encoder::FrameJob::starter() const {
  const bool uploads = is_foreign(frame_.get(), input_.format, device_) && !owner_.is_live();
  return !device_->on_gpu() || settings_.progressive || uploads ? Starter::Worker : Starter::Caller;
}

void Encoder::FrameJob::start() {
  if (skipped_) return;
  const TraceRange range(owner_.element());
  const Context::Scope scope(device_->context());
  Lane& lane = lane_.emplace(lane_for(frame_.get(), input_.format, device_));
  pixels_.emplace(frame_.get(), input_.format, lane, *owner_.stats());
  jpeg::EncodeSettings settings = settings_;
  settings.subsampling = plan_->output.subsampling;
  jpeg::start_encode(pixels_->view(), settings, metadata_, lane.workspace());
  lane.end().fix();
}

void Encoder::FrameJob::finish(Waiting waiting) {
  if (skipped_) return;
  const Context::Scope scope(device_->context());
  lane_->wait(waiting);
  file_ = jpeg::finish_encode(lane_->results());
  pixels_.reset();
}

GstFlowReturn Encoder::FrameJob::deliver() {
  follow_downstream();
  owner_.delivered_ = this;
  return owner_.pass_to_base(std::move(frame_));
}

// Downstream may have changed its mind while this frame was in flight, and would refuse it now.
void Encoder::FrameJob::follow_downstream() {
  if (plan_->generation == owner_.downstream().generation()) return;
  const jpeg::Subsampling encoded = std::exchange(plan_, owner_.plan_for(plan_->wish))->output.subsampling;
  if (plan_->output.subsampling == encoded) return;
  start();
  finish(Waiting::Eager);
}

GstFlowReturn Encoder::FrameJob::handle_frame(CodecFramePtr frame) {
  owner_.apply(plan_);
  if (!skipped_) {
    // This negotiates, and takes the memory that downstream asks for.
    frame->output_buffer = gst_video_encoder_allocate_output_buffer(owner_.encoder(), file_.size());
    gst_buffer_fill(frame->output_buffer, 0, file_.data(), file_.size());
    copy_timing_and_flags(frame->input_buffer, frame->output_buffer);
    if (settings_.progressive) ++owner_.stats()->cpu_fallbacks;
  }
  lane_.reset();
  GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame.get());
  return gst_video_encoder_finish_frame(owner_.encoder(), frame.release());
}

}  // namespace cudaimage::plugin
