#include "server/decoding.hpp"

#include <cmath>

#include "server/failures.hpp"

namespace cudaimage::server {
namespace {

using Kind = Source::Kind;

constexpr int64_t kMostPixels = 40'000'000;  // so that one camera cannot take the others' memory

GstCaps* arrival_clock() {
  static GstCaps* const caps = gst_caps_new_empty_simple("timestamp/x-camera-server-arrival");
  return caps;
}

GstBuffer* writable_buffer(GstPadProbeInfo* info) {
  return GST_BUFFER(info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info)));
}

bool takes(const std::string& element, const GstCaps* stream) {
  const ObjectPtr<GstElementFactory> factory(gst_element_factory_find(element.c_str()));
  return factory && gst_element_factory_can_sink_any_caps(factory.get(), stream);
}

}  // namespace

Decoding::Decoding(const Setup& setup)
    : setup_(setup),
      is_live_(setup.settings.source.kind != Kind::File),
      lacks_times_(!is_live_ && !kind_of_file(setup.settings.source).demuxer) {
  if (setup.settings.rate > 0) pace_.set_period(std::llround(GST_SECOND / setup.settings.rate));
}

std::optional<GstClockTime> Decoding::age_of(GstBuffer* frame) {
  const auto* arrival = gst_buffer_get_reference_timestamp_meta(frame, arrival_clock());
  return arrival ? std::optional(gst_util_get_timestamp() - arrival->timestamp) : std::nullopt;
}

// For H.264 and H.265 they end before the decoder. If the filters fall behind a live camera, old frames go
// before any work is spent on them. A network delivers late frames in a burst, for which there is room; more
// where a lost frame costs all up to the next key frame.
std::vector<std::string> Decoding::descriptions() const {
  const std::string stem = codec()->stem, caps = std::string("capsfilter caps=") + codec()->media_type;
  const std::string queue = "queue name=queue leaky=downstream max-size-time=0 ";
  const bool is_rtp = setup_.settings.source.kind == Kind::Rtsp;
  std::vector<std::string> line;
  if (is_rtp) line.push_back("rtp" + stem + "depay name=unpacker");
  if (codec() != &kMjpeg) {
    if (!is_installed(stem + "parse"))
      throw std::runtime_error(std::string(codec()->name) + " needs the package gstreamer1.0-plugins-bad.");
    const std::string whole_frames = caps + ",stream-format=byte-stream,alignment=au";
    // With start codes, the depayloader would cut a frame in two at a parameter set between its slices.
    if (is_rtp) line.push_back(caps + ",alignment=au,stream-format=" + (codec() == &kH264 ? "avc" : "hvc1"));
    line.insert(line.end(), {stem + "parse name=parser config-interval=-1", whole_frames});
    if (is_live_) line.push_back(queue + "max-size-buffers=60 max-size-bytes=33554432");
    return line;
  }
  line.push_back(caps + (lacks_times_ ? ",framerate=30/1" : ""));
  if (is_live_) line.push_back(queue + "max-size-buffers=8");
  line.push_back("cudajpegdec auto-orient=true max-pixels=" + std::to_string(kMostPixels) +
                 on_gpu(setup_.gpu));
  if (setup_.settings.rate > 0) {
    int frames = 0, seconds = 1;
    gst_util_double_to_fraction(setup_.settings.rate, &frames, &seconds);
    line.back() += " max-rate=" + std::to_string(frames) + "/" + std::to_string(seconds);
  }
  return line;
}

// Returns the last of the new elements. `to` may be null.
GstElement* Decoding::insert(const std::vector<std::string>& descriptions, GstPad* from, GstElement* to) {
  const auto link = [](GstPad* source, GstElement* sink) {
    gst_pad_link_full(source, pad_of(sink, "sink"), GST_PAD_LINK_CHECK_NOTHING);
  };
  GstElement* last = nullptr;
  for (auto description = descriptions.rbegin(); description != descriptions.rend(); ++description) {
    const ObjectPtr<GstElement> element = make_elements(*description);
    gst_bin_add(GST_BIN(setup_.pipeline), element.get());
    if (to) link(pad_of(element.get(), "src"), to);
    if (!gst_element_sync_state_with_parent(element.get())) throw std::runtime_error(cannot_decode(*codec()));
    to = element.get();
    if (!last) last = to;
  }
  link(from, to);
  return last;
}

void Decoding::connect(GstPad* stream, const Codec* codec) try {
  if (const Codec* none = nullptr; !codec || !codec_.compare_exchange_strong(none, codec)) return;
  if (codec == &kMjpeg) {
    insert(descriptions(), stream, setup_.first_filter);
    decoder_.set("cudajpegdec");
  } else {
    gate_.emplace(*codec, !setup_.settings.masks.empty());
    coded_ = pad_of(insert(descriptions(), stream, nullptr), "src");
    if (is_live_) add_probe<&Decoding::on_packet>(stream, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, this);
    add_probe<&Decoding::on_coded_event>(
        coded_,
        static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH),
        this);
    add_probe<&Decoding::on_coded_frame>(coded_, GST_PAD_PROBE_TYPE_BUFFER, this);
  }
  GstElement* queue = child_of(setup_.pipeline, "queue");
  add_probe<&Decoding::on_arrival>(queue ? pad_of(queue, "sink") : stream, GST_PAD_PROBE_TYPE_BUFFER, this);
  const auto on_overrun = +[](GstElement*, Counters* counters) { ++counters->overloaded; };
  if (queue) g_signal_connect(queue, "overrun", G_CALLBACK(on_overrun), &setup_.counters);
} catch (const std::exception& failure) {
  report(failure);
}

void Decoding::report(const std::exception& failure) const {
  g_autoptr(GError) error = g_error_new_literal(own_errors(), 0, failure.what());
  gst_element_post_message(setup_.pipeline,
                           gst_message_new_error(GST_OBJECT(setup_.pipeline), error, nullptr));
}

std::string Decoding::choose_decoder(const GstCaps* stream) const {
  const std::string stem = codec()->stem;
  std::string nvdec = nvcodec_element(stem, "dec", setup_.gpu);
  if (setup_.may_use_nvdec && backend_of(setup_.first_filter) == "cuda" && takes(nvdec, stream)) return nvdec;
  for (const std::string& software : {"avdec_" + stem, "open" + stem + "dec"}) {
    if (takes(software, stream)) return software;
  }
  throw std::runtime_error(std::string("No decoder for the camera's ") + codec()->name +
                           " is installed. It needs the package gstreamer1.0-libav.");
}

// By the first key frame, the caps have the profile and the size, which NVDEC may not take.
void Decoding::add_decoder() {
  const plugin::CapsPtr stream(gst_pad_get_current_caps(coded_));
  decoder_.set(choose_decoder(stream.get()));
  const std::string description =
      decoder() + " name=video-decoder" + (uses_nvdec() ? " max-display-delay=0" : "");
  add_probe<&Decoding::on_decoded_frame>(pad_of(insert({description}, coded_, setup_.first_filter), "src"),
                                         GST_PAD_PROBE_TYPE_BUFFER, this);
}

// No frame comes of the packets before the first parameter sets.
GstPadProbeReturn Decoding::on_packet(GstPadProbeInfo* info) {
  if (!GST_IS_EVENT(info->data)) last_life_ = Clock::now();
  return GST_PAD_PROBE_OK;
}

GstPadProbeReturn Decoding::on_arrival(GstPadProbeInfo* info) {
  if (!info->data) return GST_PAD_PROBE_OK;  // a parser is about to pull
  setup_.counters.received_bytes += gst_buffer_get_size(GST_PAD_PROBE_INFO_BUFFER(info));
  if (is_live_) {
    gst_buffer_add_reference_timestamp_meta(writable_buffer(info), arrival_clock(), gst_util_get_timestamp(),
                                            GST_CLOCK_TIME_NONE);
  }
  return GST_PAD_PROBE_OK;
}

GstPadProbeReturn Decoding::on_coded_event(GstPadProbeInfo* info) {
  GstEvent* event = GST_PAD_PROBE_INFO_EVENT(info);
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) is_at_start_ = true;  // a file starts again
  // A parser flags the frame after a new segment too. In a transport stream, that may follow a loss.
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT && !is_live_)
    follows_segment_ = g_strcmp0(kind_of_file(setup_.settings.source).demuxer, "tsdemux") != 0;
  if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS) return GST_PAD_PROBE_OK;
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  int width = 0, height = 0, frames = 0, seconds = 1;
  gst_structure_get(fields, "width", G_TYPE_INT, &width, "height", G_TYPE_INT, &height, nullptr);
  gst_structure_get_fraction(fields, "framerate", &frames, &seconds);
  frame_time_ = frames > 0 ? gst_util_uint64_scale_int(GST_SECOND, seconds, frames) : GST_SECOND / 30;
  if (int64_t{width} * height <= kMostPixels) return GST_PAD_PROBE_OK;
  has_failed_ = true;
  report(std::runtime_error("The camera's frames have more than 40 megapixels, which is the limit."));
  return GST_PAD_PROBE_DROP;
}

GstPadProbeReturn Decoding::on_coded_frame(GstPadProbeInfo* info) try {
  GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(info);
  KeyFrameGate& gate = gate_.value();
  if (has_failed_) return GST_PAD_PROBE_DROP;
  const bool follows_gap = !std::exchange(follows_segment_, false) && GST_BUFFER_IS_DISCONT(frame);
  if (is_at_start_.exchange(false)) {
    gate.restart();
    next_time_ = 0;
  } else if (follows_gap || GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_CORRUPTED)) {
    gate.note_loss();
    ++setup_.counters.damaged;
  }
  const bool is_intra = !GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_DELTA_UNIT);
  const bool is_admitted = gate.admits(plugin::BufferMap(frame, GST_MAP_READ).bytes(), is_intra);
  awaits_key_frame_ = !gate.is_open();
  if (!is_admitted) {
    ++setup_.counters.undecodable;
    return GST_PAD_PROBE_DROP;
  }
  if (!has_decoded()) ++frames_without_answer_;
  if (!gst_pad_is_linked(coded_)) add_decoder();
  return GST_PAD_PROBE_OK;
} catch (const std::exception& failure) {
  has_failed_ = true;
  report(failure);
  return GST_PAD_PROBE_DROP;
}

GstPadProbeReturn Decoding::on_decoded_frame(GstPadProbeInfo* info) {
  if (!has_decoded()) last_life_ = Clock::now();  // the filters have yet to start
  frames_without_answer_ = kHasDecoded;
  if (lacks_times_) {
    GstBuffer* frame = writable_buffer(info);
    frame->pts = std::exchange(next_time_, next_time_ + frame_time_);
    frame->duration = frame_time_;
  }
  const GstClockTime time = GST_PAD_PROBE_INFO_BUFFER(info)->pts;
  if (pace_.period() == 0 ||
      pace_.is_due(static_cast<int64_t>(GST_CLOCK_TIME_IS_VALID(time) ? time : gst_util_get_timestamp())))
    return GST_PAD_PROBE_OK;
  ++setup_.counters.skipped;
  return GST_PAD_PROBE_DROP;
}

}  // namespace cudaimage::server
