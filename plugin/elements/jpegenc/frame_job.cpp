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
      metadata_(metadata_to_write(settings_.metadata,
                                  {owner.orientation_.at(owner.encoder()->sinkpad),
                                   {},
                                   input_.pixel_aspect_width,
                                   input_.pixel_aspect_height},
                                  frame_.get(), owner.encoder()->sinkpad, owner.profile_file_,
                                  input_.format.layout.width, input_.format.layout.height)),
      plan_(owner.plan_for({input_.format.layout.format, settings_.subsampling, settings_.progressive,
                            settings_.convert_color})),
      skipped_(skipped) {
  if (const SizeLimits limits{settings_.bitrate, settings_.max_frame_bytes}; limits.any() && !skipped)
    take_limits(limits);
}

void Encoder::FrameJob::take_limits(const SizeLimits& limits) {
  const auto seconds = [](GstClockTime time) {
    return GST_CLOCK_TIME_IS_VALID(time) ? std::optional(static_cast<double>(time) / GST_SECOND)
                                         : std::nullopt;
  };
  const std::optional<int> suggestion = owner_.rate_control_.suggestion();
  limited_ = {limits, settings_.quality,
              seconds(gst_segment_to_running_time(&owner_.segment(), GST_FORMAT_TIME, frame_->pts)),
              input_.frame_seconds > 0 ? input_.frame_seconds : seconds(frame_->duration).value_or(0),
              suggestion.has_value()};
  if (suggestion) settings_.quality = std::min(settings_.quality, *suggestion);
}

// A camera's thread has time for an upload.
RunOn Encoder::FrameJob::run_on() const {
  const bool uploads = is_foreign(frame_.get(), input_.format, device_) && !owner_.is_live();
  return !device_->on_gpu() || uploads ? RunOn::Worker : RunOn::Caller;
}

void Encoder::FrameJob::start() {
  if (skipped_) return;
  const TraceRange range(owner_.element());
  const Context::Scope scope(device_->context());
  StreamLease& lease = lease_.emplace(lease_for(frame_.get(), input_.format, device_));
  pixels_.emplace(frame_.get(), input_.format, lease, *owner_.stats());
  start_encode();
}

void Encoder::FrameJob::start_encode() {
  const Interruption interruption = owner_.interruptible();
  EncodeOptions settings = settings_;
  settings.subsampling = plan_->output.subsampling;
  jpeg::start_encode(pixels_->view(), settings, metadata_, lease_->workspace());
  lease_->end().record();
}

void Encoder::FrameJob::finish(Waiting waiting) {
  if (skipped_) return;
  const Context::Scope scope(device_->context());
  collect_file(waiting);
  if (!limited_) pixels_.reset();
}

void Encoder::FrameJob::collect_file(Waiting waiting) {
  waiting_ = waiting;
  lease_->wait(waiting);
  const Interruption interruption = owner_.interruptible();
  file_ = jpeg::finish_encode(lease_->idle_workspace());
}

GstFlowReturn Encoder::FrameJob::deliver() {
  follow_downstream();
  if (limited_) keep_to_limits();
  owner_.delivered_ = this;
  return owner_.pass_to_base(std::move(frame_));
}

// Downstream may have changed its mind while this frame was in flight, and would refuse it now.
void Encoder::FrameJob::follow_downstream() {
  if (plan_->generation == owner_.downstream().generation()) return;
  const Subsampling encoded = std::exchange(plan_, owner_.plan_for(plan_->wish))->output.subsampling;
  if (plan_->output.subsampling == encoded) return;
  start();
  finish(Waiting::Eager);
}

void Encoder::FrameJob::keep_to_limits() {
  const auto encode_again = [this](int quality, bool keeps_last) {
    if (keeps_last) kept_file_.assign(file_.begin(), file_.end());
    const Context::Scope scope(device_->context());
    settings_.quality = quality;
    start_encode();
    collect_file(waiting_);
    return file_.size();
  };
  const auto [trial, fits] = owner_.rate_control_.settle(
      *limited_, {settings_.quality, static_cast<double>(file_.size())}, encode_again);
  if (std::exchange(settings_.quality, trial.quality) != trial.quality) file_ = kept_file_;
  {
    const Context::Scope scope(device_->context());
    pixels_.reset();
  }
  if (fits) return;
  skipped_ = true;
  ++owner_.stats()->dropped;
  owner_.reporter().warn(GST_STREAM_ERROR_ENCODE,
                         "Dropped a frame: " + RateControl::why_dropped(limited_->limits, trial));
}

GstFlowReturn Encoder::FrameJob::handle_frame(CodecFramePtr frame) {
  owner_.apply(plan_);
  if (!skipped_) {
    // This negotiates, and takes the memory that downstream asks for.
    frame->output_buffer = gst_video_encoder_allocate_output_buffer(owner_.encoder(), file_.size());
    gst_buffer_fill(frame->output_buffer, 0, file_.data(), file_.size());
    copy_timing_and_flags(frame->input_buffer, frame->output_buffer);
    owner_.last_quality_ = settings_.quality;
  }
  lease_.reset();
  GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame.get());
  return gst_video_encoder_finish_frame(owner_.encoder(), frame.release());
}

}  // namespace cudaimage::plugin
