#include "plugin/elements/jpegenc/encoder.hpp"

#include <utility>

#include "engine/operations/costs.hpp"
#include "kernels/jpeg/syntax/tables.hpp"
#include "plugin/elements/elements.hpp"
#include "plugin/elements/jpegenc/frame_job.hpp"
#include "plugin/gst/caps_fields.hpp"
#include "plugin/gst/memory_caps.hpp"
#include "plugin/gst/neighbours.hpp"
#include "plugin/gst/properties.hpp"
#include "plugin/gst/raw_caps.hpp"

#define GST_CAT_DEFAULT category()

namespace cudaimage::plugin {

namespace {

// rtpjpegpay drops the frames that RTP cannot carry, but its caps take them.
bool feeds_rtp(GstPad* source_pad) {
  bool found = false;
  walk_from(source_pad, [&](GstElement* element) { return !(found |= is_a(element, "rtpjpegpay")); });
  return found;
}

}  // namespace

Encoder::Encoder(GstElement* element) : Codec(element) { GST_PAD_SET_ACCEPT_TEMPLATE(encoder()->sinkpad); }

void Encoder::install_properties(GstElementClass* element_class) {
  static const GEnumValue kSubsamplings[] = {
      enum_value(Subsampling::Auto, "auto", "Downstream's, else the input's, else 4:2:0"),
      enum_value(Subsampling::Yuv420, "420", "Chroma at half the width and height"),
      enum_value(Subsampling::Yuv422, "422", "Chroma at half the width"),
      enum_value(Subsampling::Yuv444, "444", "Chroma at full size"),
      {}};
  const Properties properties(element_class, &Encoder::settings_);
  properties.add(&EncodeOptions::quality, "quality",
                 "Sets the quality, from 0 to 100 on libjpeg's scale. Limits on the size may lower it.", 0,
                 100);
  properties.add(&EncodeOptions::subsampling, "subsampling", "Chooses the resolution of the colour.",
                 enum_type("GstCudaImageSubsampling", kSubsamplings));
  properties.add(&EncodeOptions::restart_interval, "restart-interval",
                 "Sets the number of MCUs between restart markers. 0 writes none.", 0,
                 jpeg::kMaxRestartInterval);
  properties.add(&EncodeOptions::optimize_huffman, "optimize-huffman",
                 "Fits the Huffman tables to each frame.");
  properties.add(&EncodeOptions::progressive, "progressive", "Writes progressive files.");
  static const GEnumValue kTunes[] = {
      enum_value(Tune::Libjpeg, "libjpeg", "The bytes of libjpeg-turbo"),
      enum_value(Tune::Perceptual, "perceptual", "The fewest bytes for the look"),
      {}};
  properties.add(&EncodeOptions::tune, "tune", "Chooses how coefficients are quantised.",
                 enum_type("GstCudaImageTune", kTunes));
  properties.add(&EncodeOptions::convert_color, "convert-color",
                 "Converts other ranges and matrices to JFIF's full-range BT.601.");
  properties.add(&EncodeOptions::background, "background",
                 "Sets the colour under a transparent picture, as 0xAARRGGBB.");

  properties.add(&EncodeOptions::bitrate, "bitrate",
                 "Lowers the quality to hold this rate, in kbit/s. 0 is no limit.", 0, G_MAXINT);
  properties.add(&EncodeOptions::max_frame_bytes, "max-frame-bytes",
                 "Lowers each frame's quality until it has at most this many bytes. 0 is no limit.", 0,
                 G_MAXINT);

  static const GEnumValue kMetadata[] = {
      enum_value(MetadataChoice::Picture, "picture", "Orientation, colour space and aspect ratio"),
      enum_value(MetadataChoice::None, "none", "Bare JFIF"),
      enum_value(MetadataChoice::All, "all", "Also the source's EXIF, XMP and IPTC, with its position"),
      enum_value(MetadataChoice::Rights, "rights", "As picture, with the author and the copyright"),
      {}};
  properties.add(&EncodeOptions::metadata, "metadata", "Chooses what is written besides the pixels.",
                 enum_type("GstCudaImageMetadata", kMetadata));

  void (*const arm)(Encoder&) = [](Encoder& owner) { owner.snapshot_taken_ = false; };
  Properties(element_class, &Encoder::snapshot_, Mutable::WhilePlaying, arm)
      .add(&SnapshotSettings::enabled, "snapshot", "Ends the stream after one frame.");
}

void Encoder::init_class(GstElementClass* element_class) {
  Codec::init_class(element_class);
  add_idct_method(element_class);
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
    of<Encoder>(self).set_format(state);
    return TRUE;
  };
  base.handle_frame = [](GstVideoEncoder* self, GstVideoCodecFrame* frame) {
    auto& owner = of<Encoder>(self);
    return owner.reporter().guard([&] { return owner.delivered_->handle_frame(CodecFramePtr(frame)); });
  };
}

void Encoder::start() {
  Codec::start();
  rate_control_.reset();
  last_quality_ = 0;
  profile_file_ = {};
  snapshot_taken_ = false;
  orientation_ = {};
}

void Encoder::stop() {
  input_.reset();
  input_state_.reset();
  applied_plan_.reset();
}

void Encoder::add_stats(GstStructure* structure, const Stats& stats) const {
  Codec::add_stats(structure, stats);
  gst_structure_set(structure, "dropped", G_TYPE_UINT64, stats.dropped.load(), "quality", G_TYPE_INT,
                    last_quality_.load(), nullptr);
}

GstCaps* Encoder::sink_caps(GstCaps* filter) const {
  const CapsPtr caps(gst_caps_make_writable(gst_video_encoder_proxy_getcaps(encoder(), nullptr, nullptr)));
  // What a sink wants the files to be called does not bind the input, which is converted.
  for (guint index = 0; settings_.get().convert_color && index < gst_caps_get_size(caps.get()); ++index)
    gst_structure_remove_fields(gst_caps_get_structure(caps.get(), index), "colorimetry", "chroma-site",
                                nullptr);
  return answer_caps(caps.get(), filter, may_use_cuda()).release();
}

void Encoder::receive_event(EventPtr& owned) {
  GstEvent* event = owned.get();
  orientation_.take(event);
  if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS) return;
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  take_caps(caps);
}

void Encoder::take_caps(GstCaps* caps) {
  GST_DEBUG_OBJECT(element(), "input %" GST_PTR_FORMAT, caps);
  Input input{RawFormat::from_caps(caps), 1, 1};
  const int width = input.format.layout.width, height = input.format.layout.height;
  if (std::max(width, height) > jpeg::kMaxSide) {
    throw NegotiationError("A frame of " + std::to_string(width) + "x" + std::to_string(height) +
                           " is too large: a JPEG's sides are at most " + std::to_string(jpeg::kMaxSide));
  }
  if (const auto stated = fraction_field(gst_caps_get_structure(caps, 0), "pixel-aspect-ratio"))
    input = {input.format, stated->numerator, stated->denominator};
  const Fraction rate = fraction_field(gst_caps_get_structure(caps, 0), "framerate").value_or(Fraction{});
  if (rate.numerator > 0) input.frame_seconds = 1 / rate.value();
  input_ = input;
  expect_frames_of(codec_cost(int64_t{width} * height));
}

void Encoder::after_drain(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_STREAM_START || type == GST_EVENT_FLUSH_STOP) snapshot_taken_ = false;
}

GstFlowReturn Encoder::receive(BufferPtr buffer) {
  // Frames that are in flight upstream still arrive after a snapshot has ended the stream.
  if (snapshot_taken_) return GST_FLOW_EOS;
  if (!input_) throw NegotiationError("A frame without caps came to the encoder");
  const GstClockTime start = buffer->pts;
  const GstClockTime end =
      GST_BUFFER_DURATION_IS_VALID(buffer.get()) ? start + buffer->duration : GST_CLOCK_TIME_NONE;
  if (!gst_segment_clip(&segment(), GST_FORMAT_TIME, start, end, nullptr, nullptr)) return GST_FLOW_OK;
  if (!has_room()) submit_work_on(buffer.get());
  if (const GstFlowReturn flow = wait_for_room(); flow != GST_FLOW_OK) return flow;
  follow_control_sources(segment(), start);
  const bool snapshot = snapshot_.get().enabled;
  const bool late = !snapshot && is_late(start);
  GST_LOG_OBJECT(element(), "%" GST_PTR_FORMAT "%s", buffer.get(), late ? " is late" : "");
  auto job = std::make_unique<FrameJob>(*this, std::move(buffer), late);
  const RunOn run_on = job->run_on();
  if (snapshot) snapshot_taken_ = true;
  const GstFlowReturn flow = submit(std::move(job), run_on);
  return snapshot && flow == GST_FLOW_OK ? GST_FLOW_EOS : flow;
}

bool Encoder::is_late(GstClockTime timestamp) const {
  GstVideoCodecFrame probe{};
  probe.deadline = gst_segment_to_running_time(&segment(), GST_FORMAT_TIME, timestamp);
  return gst_video_encoder_get_max_encode_time(encoder(), &probe) < 0;
}

std::shared_ptr<const Encoder::OutputPlan> Encoder::plan_for(const Wish& wish) {
  const std::lock_guard lock(plans_mutex_);
  const unsigned generation = downstream().generation();
  return plans_.find(wish, downstream(), [&](const Wish&) {
    const CapsPtr taken(gst_pad_peer_query_caps(encoder()->srcpad, nullptr));
    const EncodeOptions settings{.subsampling = wish.subsampling, .progressive = wish.progressive};
    return std::make_shared<const OutputPlan>(
        OutputPlan{wish, choose_jpeg_caps(taken.get(), wish.format, settings, feeds_rtp(encoder()->srcpad)),
                   generation});
  });
}

void Encoder::set_format(GstVideoCodecState* state) {
  input_state_.reset(gst_video_codec_state_ref(state));
  applied_plan_.reset();
  const Latency delay = latency(state->info.fps_n, state->info.fps_d);
  gst_video_encoder_set_latency(encoder(), delay.min, delay.max);
}

void Encoder::apply(const std::shared_ptr<const OutputPlan>& plan) {
  if (std::exchange(applied_plan_, plan) == plan) return;
  const CodecStatePtr state(gst_video_encoder_set_output_state(
      encoder(), gst_caps_copy(plan->output.caps.get()), input_state_.get()));
  if (plan->wish.convert_color || GST_VIDEO_INFO_IS_RGB(&input_state_->info)) {
    state->info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
    state->info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
  }
  follow_listed_colorimetry(state->info.colorimetry, plan->output.taken.get());
}

bool add_cudajpegenc(GstPlugin* plugin) { return Element::add_to<Encoder>(plugin); }

}  // namespace cudaimage::plugin

#undef GST_CAT_DEFAULT
