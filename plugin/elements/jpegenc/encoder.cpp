#include "plugin/elements/jpegenc/encoder.hpp"

#include <tuple>
#include <utility>

#include "kernels/jpeg/syntax/tables.hpp"
#include "plugin/elements/elements.hpp"
#include "plugin/gst/metas.hpp"
#include "plugin/gst/orientation_tag.hpp"
#include "plugin/gst/properties.hpp"
#include "plugin/gst/raw_caps.hpp"
#include "plugin/runtime/input_frame.hpp"
#include "plugin/runtime/memory_caps.hpp"

#define GST_CAT_DEFAULT category()

namespace cudaimage::plugin {

using jpeg::EncodeSettings;
using jpeg::Subsampling;

class Encoder::FrameJob final : public Job {
 public:
  FrameJob(Encoder& owner, CodecFramePtr frame, bool skipped)
      : owner_(owner),
        frame_(std::move(frame)),
        settings_(owner.settings_.get()),
        orientation_(owner.orientation_),
        plan_(owner.plan_for(settings_)),
        skipped_(skipped) {}

  void run(Lane& lane) override {
    if (skipped_) return;
    EncodeSettings settings = settings_;
    settings.subsampling = plan_->output.subsampling;
    InputFrame input(frame_->input_buffer, owner_.input_format_, lane);
    jpeg::start_encode(input.view(), settings, metadata(), lane.workspace);
    lane.wait();
    const std::span<const uint8_t> file = jpeg::finish_encode(lane.workspace);
    input.read_until(nullptr);
    file_.reset(gst_buffer_new_memdup(file.data(), file.size()));
    copy_timing_and_flags(frame_->input_buffer, file_.get());
  }

  GstFlowReturn deliver() override {
    follow_downstream();
    owner_.apply(plan_);
    if (file_ && settings_.progressive) ++owner_.stats()->cpu_fallbacks;
    frame_->output_buffer = file_.release();  // without one, the base class counts the frame as late
    GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame_.get());
    return gst_video_encoder_finish_frame(owner_.encoder(), frame_.release());
  }

 private:
  jpeg::Metadata metadata() const {
    const std::span<const uint8_t> profile = icc_profile_of(frame_->input_buffer);
    const GstVideoInfo& info = owner_.input_state_->info;
    return {orientation_, {profile.begin(), profile.end()}, info.par_n, info.par_d};
  }

  // Downstream may have changed its mind while this frame was in flight, and would refuse it now.
  void follow_downstream() {
    if (plan_->generation == owner_.generation_) return;
    const Subsampling encoded = std::exchange(plan_, owner_.plan_for(settings_))->output.subsampling;
    if (plan_->output.subsampling != encoded) owner_.queue().run_now(*this);
  }

  Encoder& owner_;
  CodecFramePtr frame_;
  EncodeSettings settings_;
  jpeg::Orientation orientation_;
  std::shared_ptr<const OutputPlan> plan_;
  bool skipped_;
  BufferPtr file_;
};

Encoder::Encoder(GstElement* element) : Codec(element) {
  gst_video_encoder_set_qos_enabled(encoder(), TRUE);
  GST_PAD_SET_ACCEPT_TEMPLATE(encoder()->sinkpad);
}

void Encoder::install_properties(GstElementClass* element_class) {
  static const GEnumValue kSubsamplings[] = {
      enum_value(Subsampling::Auto, "auto", "Downstream's, else the input's, else 4:2:0"),
      enum_value(Subsampling::Yuv420, "420", "Chroma at half the width and height"),
      enum_value(Subsampling::Yuv422, "422", "Chroma at half the width"),
      enum_value(Subsampling::Yuv444, "444", "Chroma at full size"),
      {}};
  const Properties properties(element_class, &Encoder::settings_);
  properties.add(&EncodeSettings::quality, "quality", "On libjpeg's scale", 0, 100);
  properties.add(&EncodeSettings::subsampling, "subsampling", "The resolution of the colour",
                 enum_type("GstCudaImageSubsampling", kSubsamplings));
  properties.add(&EncodeSettings::restart_interval, "restart-interval",
                 "MCUs between restart markers; 0 writes none", 0, jpeg::kMaxRestartInterval);
  properties.add(&EncodeSettings::optimize_huffman, "optimize-huffman",
                 "Fit the Huffman tables to each frame");
  properties.add(&EncodeSettings::progressive, "progressive",
                 "Write progressive files, whose entropy the CPU codes");
  properties.add(&EncodeSettings::convert_color, "convert-color",
                 "Convert other ranges and matrices to JFIF's full-range BT.601");

  void (*const arm)(Encoder&) = [](Encoder& owner) { owner.snapshot_taken_ = false; };
  Properties(element_class, &Encoder::snapshot_, Mutable::WhilePlaying, arm)
      .add(&SnapshotSettings::enabled, "snapshot", "End the stream after one frame");
}

void Encoder::init_class(GstElementClass* element_class) {
  Codec::init_class(element_class);
  add_pad_template(element_class, "sink", GST_PAD_SINK, raw_template_caps(kEncoderFormats));
  add_pad_template(element_class, "src", GST_PAD_SRC, jpeg_template_caps());
  install_properties(element_class);

  GstVideoEncoderClass& base = *GST_VIDEO_ENCODER_CLASS(element_class);
  base.stop = [](GstVideoEncoder* self) { return of<Encoder>(self).stop_delivery(); };
  base.getcaps = [](GstVideoEncoder* self, GstCaps* filter) { return of<Encoder>(self).sink_caps(filter); };
  base.propose_allocation = [](GstVideoEncoder*, GstQuery* query) -> gboolean {
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return TRUE;
  };
  base.set_format = [](GstVideoEncoder* self, GstVideoCodecState* state) -> gboolean {
    auto& owner = of<Encoder>(self);
    return owner.succeeds([&] { owner.set_format(state); });
  };
  base.handle_frame = [](GstVideoEncoder* self, GstVideoCodecFrame* frame) {
    auto& owner = of<Encoder>(self);
    return owner.guard([&] { return owner.handle_frame(CodecFramePtr(frame)); });
  };
  base.sink_event = [](GstVideoEncoder* self, GstEvent* event) {
    if (GST_EVENT_TYPE(event) == GST_EVENT_TAG) of<Encoder>(self).read_tags(event);
    return parent_class<GstVideoEncoderClass>(self)->sink_event(self, event);
  };
  base.src_event = [](GstVideoEncoder* self, GstEvent* event) {
    if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE) ++of<Encoder>(self).generation_;
    return parent_class<GstVideoEncoderClass>(self)->src_event(self, event);
  };
}

void Encoder::start() {
  snapshot_taken_ = false;
  orientation_ = jpeg::Orientation::Upright;
}

void Encoder::stop() {
  input_state_.reset();
  plan_ = applied_plan_ = nullptr;
}

GstCaps* Encoder::sink_caps(GstCaps* filter) const {
  const CapsPtr caps(gst_video_encoder_proxy_getcaps(encoder(), nullptr, nullptr));
  return answer_caps(*this, caps.get(), filter).release();
}

void Encoder::set_format(GstVideoCodecState* state) {
  const GstVideoInfo& info = state->info;
  if (std::max(info.width, info.height) > jpeg::kMaxSide) {
    throw NegotiationError("A frame of " + std::to_string(info.width) + "x" + std::to_string(info.height) +
                           " is too large: a JPEG's sides are at most " + std::to_string(jpeg::kMaxSide));
  }
  GST_DEBUG_OBJECT(element(), "input %" GST_PTR_FORMAT, state->caps);
  input_format_ = RawFormat::from_caps(state->caps);
  input_state_.reset(gst_video_codec_state_ref(state));
  ++generation_;
  expect_frames_of(info.width, info.height);
  const Latency delay = latency(info.fps_n, info.fps_d);
  gst_video_encoder_set_latency(encoder(), delay.min, delay.max);
}

// Lists without an orientation change nothing: elements upstream each send their own.
void Encoder::read_tags(GstEvent* event) {
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event, &tags);
  const gchar* value = nullptr;
  if (gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &value)) {
    orientation_ = orientation_from_tag(value).value_or(jpeg::Orientation::Upright);
  }
}

void Encoder::after_drain(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_STREAM_START) orientation_ = jpeg::Orientation::Upright;
  if (type == GST_EVENT_STREAM_START || type == GST_EVENT_FLUSH_STOP) snapshot_taken_ = false;
}

// Frames that are in flight upstream still arrive after a snapshot has ended the stream.
GstFlowReturn Encoder::receive(BufferPtr buffer) {
  return snapshot_taken_ ? GST_FLOW_EOS : submit(std::move(buffer));
}

GstFlowReturn Encoder::handle_frame(CodecFramePtr frame) {
  const bool snapshot = snapshot_.get().enabled;
  const bool late = !snapshot && gst_video_encoder_get_max_encode_time(encoder(), frame.get()) < 0;
  GST_LOG_OBJECT(element(), "frame %u%s", frame->system_frame_number, late ? " is late" : "");
  queue().push(std::make_unique<FrameJob>(*this, std::move(frame), late));
  if (!snapshot) return GST_FLOW_OK;
  snapshot_taken_ = true;
  return GST_FLOW_EOS;
}

std::shared_ptr<const Encoder::OutputPlan> Encoder::plan_for(const EncodeSettings& settings) {
  const StreamLock lock(encoder()->stream_lock);
  const auto shown = [](const EncodeSettings& some) {
    return std::tuple(some.subsampling, some.progressive, some.convert_color);
  };
  const unsigned generation = generation_;
  if (plan_ && plan_->generation == generation && shown(plan_->asked) == shown(settings)) return plan_;
  return plan_ = std::make_shared<const OutputPlan>(
             OutputPlan{settings, choose_jpeg_caps(encoder()->srcpad, input_format_.layout.format, settings),
                        generation});
}

// The base class negotiates when it finishes the next frame.
void Encoder::apply(const std::shared_ptr<const OutputPlan>& plan) {
  const StreamLock lock(encoder()->stream_lock);
  if (std::exchange(applied_plan_, plan) == plan) return;
  const CodecStatePtr state(gst_video_encoder_set_output_state(
      encoder(), gst_caps_copy(plan->output.caps.get()), input_state_.get()));
  if (plan->asked.convert_color || GST_VIDEO_INFO_IS_RGB(&input_state_->info)) {
    state->info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
    state->info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
  }
}

bool add_cudajpegenc(GstPlugin* plugin) { return Element::add_to<Encoder>(plugin); }

}  // namespace cudaimage::plugin
