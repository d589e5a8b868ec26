#include "plugin/elements/jpegdec/decoder.hpp"

#include <utility>

#include "engine/operations/costs.hpp"
#include "plugin/elements/elements.hpp"
#include "plugin/elements/jpegdec/frame_job.hpp"
#include "plugin/gst/caps_fields.hpp"
#include "plugin/gst/moved_metas.hpp"
#include "plugin/gst/properties.hpp"
#include "plugin/gst/raw_caps.hpp"

#define GST_CAT_DEFAULT category()

namespace cudaimage::plugin {

Decoder::Decoder(GstElement* element) : Codec(element) {
  gst_video_decoder_set_packetized(decoder(), TRUE);
  gst_video_decoder_set_max_errors(decoder(), -1);
  g_object_set(element, "qos", FALSE, nullptr);
  gst_video_decoder_set_use_default_pad_acceptcaps(decoder(), TRUE);
  GST_PAD_SET_ACCEPT_TEMPLATE(decoder()->sinkpad);
}

void Decoder::init_class(GstElementClass* element_class) {
  Codec::init_class(element_class);
  add_idct_method(element_class);
  CapsPtr jpeg_caps(gst_caps_new_empty_simple("image/jpeg"));
  add_pad_template(element_class, "sink", GST_PAD_SINK, jpeg_caps);
  add_pad_template(element_class, "src", GST_PAD_SRC, raw_template_caps(kDecoderFormats));

  const Properties properties(element_class, &Decoder::settings_);
  properties.add(&Settings::auto_orient, "auto-orient",
                 "Turns the pixels upright as EXIF says, instead of sending a tag.");
  properties.add(&Settings::placeholders, "placeholders",
                 "Puts out a grey corrupted frame for each input that is dropped.");
  properties.add(&Settings::trust_colorimetry, "trust-colorimetry",
                 "Takes the range and the matrix from upstream's caps, instead of JFIF's.");
  properties.add(&Settings::to_srgb, "to-srgb",
                 "Converts the colours from the file's profile to sRGB, instead of passing the profile on.");
  properties.add(&Settings::scale_samples, "scale-samples",
                 "Shifts samples to the top bits of a format that is wider than the file's precision.");
  properties.add(&Settings::max_pixels, "max-pixels", "Frames with more pixels than this are dropped.",
                 uint64_t{1}, G_MAXUINT64);
  properties.add(
      &Settings::max_rate, "max-rate",
      "Puts out at most this many frames a second, and does not decode the rest. 0/1 is no limit.");

  GstVideoDecoderClass& base = *GST_VIDEO_DECODER_CLASS(element_class);
  base.decide_allocation = [](GstVideoDecoder* self, GstQuery* query) {
    return of<Decoder>(self).decide_allocation(query);
  };
  base.drain = [](GstVideoDecoder*) { return GST_FLOW_OK; };
  base.stop = [](GstVideoDecoder* self) { return of<Decoder>(self).stop_delivery(); };
  base.getcaps = [](GstVideoDecoder* self, GstCaps* filter) {
    const Settings settings = of<Decoder>(self).settings_.get();
    return input_caps_for(self, !settings.auto_orient, settings.max_rate.numerator == 0, filter).release();
  };
  base.src_query = [](GstVideoDecoder* self, GstQuery* query) -> gboolean {
    return of<Decoder>(self).source_query(query);
  };
  base.handle_frame = [](GstVideoDecoder* self, GstVideoCodecFrame* frame) {
    auto& owner = of<Decoder>(self);
    return owner.reporter().guard([&] { return owner.handle_frame(CodecFramePtr(frame)); });
  };
}

void Decoder::start() {
  Codec::start();
  splitter_.emplace(device(), reporter());
  faults_.reset();
  colors_.reset();
  pacer_ = {};
  suspicion_ = {};
  had_input_ = had_output_ = false;
}

void Decoder::stop() {
  splitter_.reset();
  last_shape_.reset();
  waiting_placeholders_.clear();
  timing_ = Timing(element());
  planner_.forget();
  applied_plan_.reset();
  offered_ = {};
  unused_pool_.reset();
  orientation_tags_.begin_stream();
}

void Decoder::add_stats(GstStructure* structure, const Stats& stats) const {
  Codec::add_stats(structure, stats);
  gst_structure_set(structure, "damaged", G_TYPE_UINT64, stats.damaged.load(), "dropped", G_TYPE_UINT64,
                    stats.dropped.load(), "skipped", G_TYPE_UINT64, stats.skipped.load(), nullptr);
}

GstFlowReturn Decoder::receive(BufferPtr buffer) {
  had_input_ = true;
  return submit_frames(splitter_->push(std::move(buffer), settings_.get().max_pixels), false);
}

void Decoder::take_caps(GstCaps* caps) {
  const GstStructure* structure = gst_caps_get_structure(caps, 0);
  Splitter::Source& source = splitter_->source;
  gboolean parsed = FALSE;
  gst_structure_get_boolean(structure, "parsed", &parsed);
  const char* order = string_field(structure, "field-order");
  source = {.parsed = parsed != FALSE,
            .timed = source.timed,
            .bottom_field_first = g_strcmp0(order, "bottom-field-first") == 0,
            .kind = source.kind};
  gst_structure_get_int(structure, "width", &source.width);
  gst_structure_get_int(structure, "height", &source.height);
  timing_.take_caps(caps);
  colors_.take_caps(caps);
}

void Decoder::receive_event(EventPtr& owned) {
  GstEvent* event = owned.get();
  // A picture that waits belongs to the old caps and segment.
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS || GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT)
    submit_frames({}, true);
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS: {
      GstCaps* caps = nullptr;
      gst_event_parse_caps(event, &caps);
      return take_caps(caps);
    }
    case GST_EVENT_TAG:
      if (settings_.get().auto_orient) orientation_tags_.hold_back(owned);
      break;
    case GST_EVENT_FLUSH_STOP:
      splitter_->reset();
      timing_.flush(splitter_->next_index());
      waiting_placeholders_.clear();
      break;
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_STREAM_START:
      submit_frames(splitter_->finish(settings_.get().max_pixels), true);
      if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) timing_.begin_stream();
      break;
    case GST_EVENT_SEGMENT: {
      const GstSegment* segment = nullptr;
      gst_event_parse_segment(event, &segment);
      timing_.begin_segment(*segment);
      splitter_->take_segment(*segment, decoder()->sinkpad);
      break;
    }
    default:
      break;
  }
}

void Decoder::after_drain(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (!splitter_) throw Stopped();
  if (type == GST_EVENT_FLUSH_STOP) pacer_.restart();
  if (type == GST_EVENT_FLUSH_STOP) orientation_tags_.announce_again();
  if (type == GST_EVENT_STREAM_START) orientation_tags_.begin_stream();
  if (type == GST_EVENT_STREAM_START) suspicion_ = {};
  // A demuxer's segment may be empty, as after a seek to the end.
  const bool nothing_was_due = !had_input_ && splitter_->source.timed;
  if (type != GST_EVENT_EOS || last_shape_ || nothing_was_due || failed()) return;
  std::string cause = faults_.first_cause();
  if (!had_input_) cause = "not a JPEG: the stream is empty";
  // Any large file holds bytes that look like an SOI, and the cause found there would mislead on its own.
  if (cause.empty() || (splitter_->began_with_other_data() && !cause.starts_with("not a JPEG"))) {
    cause = "not a JPEG: the stream does not begin with a start-of-image marker" +
            (cause.empty() ? "" : ". Further on: " + cause);
  }
  GST_ELEMENT_ERROR(element(), STREAM, DECODE, ("No frame could be decoded: %s", cause.c_str()), (nullptr));
}

GstFlowReturn Decoder::submit_frames(std::vector<CodedFrame> frames, bool ends) {
  GstFlowReturn flow = GST_FLOW_OK;
  for (CodedFrame& coded : timing_.pass(std::move(frames), ends, settings_.get().max_rate.numerator > 0)) {
    if (coded.only_tables && !settings_.get().placeholders) continue;
    timing_.stamp(coded, segment());
    flow = coded.pictures.empty() ? submit_unusable(std::move(coded)) : submit_picture(std::move(coded));
    if (flow != GST_FLOW_OK && flow != GST_FLOW_NOT_LINKED) break;
  }
  return flow;
}

GstFlowReturn Decoder::submit_picture(CodedFrame coded) {
  follow_control_sources(segment(), timestamp_of(coded));
  const Settings settings = settings_.get();
  for (CodedFrame::Picture& picture : coded.pictures)
    colors_.settle(picture.header, settings.trust_colorimetry, settings.to_srgb);
  const bool turns =
      settings.auto_orient && !is_interlaced(shape_of(coded, Orientation::Upright, timing_.caps()));
  const Orientation turn = turns ? coded.pictures[0].header.metadata.orientation : Orientation::Upright;
  const FrameShape shape = shape_of(coded, turn, timing_.caps());
  turn_metas(coded.stamp, coded.pictures[0].header.width, coded.pictures[0].header.height, turn);
  last_shape_ = shape;
  expect_frames_of(decode_cost(coded.pictures[0].header));
  for (CodedFrame& unusable : std::exchange(waiting_placeholders_, {})) {
    const GstFlowReturn flow = submit_task({std::move(unusable), shape, Orientation::Upright, false});
    if (flow != GST_FLOW_OK) return flow;
  }
  if (!is_due(coded, settings.max_rate)) {
    ++stats()->skipped;
    return GST_FLOW_OK;
  }
  return submit_task({std::move(coded), shape, turn, true, orientation_tags_.held_back(),
                      settings.scale_samples, is_live()});
}

GstFlowReturn Decoder::submit_unusable(CodedFrame coded) {
  constexpr size_t kMostWaitingPlaceholders = 10'000;
  const Settings settings = settings_.get();
  const bool placeholders = settings.placeholders && is_due(coded, settings.max_rate);
  if (last_shape_ || !placeholders)
    return submit_task({std::move(coded), placeholders ? last_shape_ : std::nullopt});
  if (waiting_placeholders_.size() == kMostWaitingPlaceholders) {
    GST_ELEMENT_ERROR(
        element(), STREAM, DECODE,
        ("Placeholders have no size, since none of the first %zu inputs is usable, which is the limit. "
         "The first: %s",
         kMostWaitingPlaceholders, faults_.first_cause().c_str()),
        (nullptr));
    return GST_FLOW_ERROR;
  }
  // The base class sees this input only once its placeholder has a size.
  if (const GstFlowReturn flow = queue().drain(); flow != GST_FLOW_OK) return flow;
  waiting_placeholders_.push_back({share(coded.stamp.get()), {}, {}, coded.index});
  return faults_.bad_frame(FaultLog::Outcome::Dropped, coded.index, coded.stamp->pts, coded.fault);
}

bool Decoder::is_due(CodedFrame& coded, Fraction max_rate) {
  pacer_.set_rate(max_rate);
  return !pacer_.limits() || pacer_.admits(coded.stamp, timestamp_of(coded), segment().rate < 0);
}

GstFlowReturn Decoder::submit_task(Task task) {
  if (const GstFlowReturn flow = wait_for_room(); flow != GST_FLOW_OK) return flow;
  const GstClockTime timestamp = timestamp_of(task.coded);
  const bool late = is_late(task.coded.stamp->pts);
  GST_LOG_OBJECT(element(), "input %" G_GUINT64_FORMAT "%s", task.coded.index, late ? " is late" : "");
  std::shared_ptr<const OutputPlan> plan;
  if (task.shape && !late) plan = planner_.plan_for(*task.shape, pacer_.paced(timing_.caps()));
  const RunOn run_on = plan ? prepare(task.coded) : RunOn::Caller;
  return submit(std::make_unique<FrameJob>(*this, std::move(task), std::move(plan), timestamp), run_on);
}

// The source's core has just read the file, and copies it faster than another would. Upstream then also frees
// its buffer on the thread that allocated it.
RunOn Decoder::prepare(CodedFrame& coded) {
  constexpr size_t kMostCopiedBytes = size_t{32} << 20;
  if (!may_use_cuda() || coded.pictures.size() != 1) return RunOn::Worker;
  auto& [file, header] = coded.pictures[0];
  if (!header.is_quick || file.bytes.size() > kMostCopiedBytes) return RunOn::Worker;
  // The stream stages the file, so waiting cameras hold no pinned memory.
  if (caller_works_alone(RunOn::Deliverer)) return RunOn::Deliverer;
  file.pin(*device());
  return header.plain_scan ? RunOn::Deliverer : RunOn::Worker;
}

bool Decoder::is_late(GstClockTime timestamp) const {
  if (!GST_CLOCK_TIME_IS_VALID(timestamp)) return false;
  GstVideoCodecFrame probe{};
  probe.deadline = gst_segment_to_running_time(&segment(), GST_FORMAT_TIME, timestamp);
  if (gst_video_decoder_get_max_decode_time(decoder(), &probe) >= 0) return false;
  gboolean skips = FALSE;
  g_object_get(element(), "qos", &skips, nullptr);
  return skips;
}

bool add_cudajpegdec(GstPlugin* plugin) { return Element::add_to<Decoder>(plugin); }

}  // namespace cudaimage::plugin

#undef GST_CAT_DEFAULT
