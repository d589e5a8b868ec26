#include "server/pipeline.hpp"

#include <gst/app/gstappsink.h>

#include <utility>

namespace cudaimage::server {
namespace {

using Kind = Source::Kind;

constexpr GstClockTime kBusTimeout = 200 * GST_MSECOND;
constexpr std::chrono::seconds kVideoPatience{60};
constexpr const char* kNoKeyFrame = "The camera sends no key frame that arrives whole.";

std::string source_of(const Source& source) {
  if (source.kind == Kind::Device) return "v4l2src name=source";
  if (source.kind == Kind::Http)
    return "appsrc name=source is-live=true format=time caps=image/jpeg,parsed=true";
  if (source.kind == Kind::Rtsp) return "rtspsrc name=source latency=200";
  const char* demuxer = kind_of_file(source).demuxer;
  return "filesrc name=source blocksize=65536" +
         (demuxer ? " ! " + std::string(demuxer) + " name=demuxer" : "");
}

// Masks come first, so that no filter carries hidden pixels outward and no crop or turn moves them.
std::string filters_of(const CameraSettings& camera, int gpu) {
  std::string line;
  const auto add = [&](const std::string& element) { line += element + on_gpu(gpu) + " ! "; };
  if (!camera.masks.empty()) add("cudamask name=mask");
  if (camera.motion) add("cudamotion name=motion");
  // A decoder leaves a container's rotation, and that of an interlaced frame, to a tag.
  if (camera.source.kind == Kind::File && kind_of_file(camera.source).demuxer)
    add("cudadownscale factor=1 video-direction=auto");
  if (camera.denoise > 0) {
    add("cudamedian replace=specks");
    add("cudabilateral strength=auto history=8 amount=" + number_text(camera.denoise));
  }
  return line + scaler_of(camera, gpu, camera.width, camera.height) + " ! cudajpegenc async-depth=1" +
         on_gpu(gpu) + " quality=" + std::to_string(camera.quality) + unless_zero("bitrate", camera.bitrate) +
         " ! appsink name=sink enable-last-sample=false";
}

GstElement* first_filter_in(GstElement* pipeline) {
  GstElement* first = child_of(pipeline, "scaler");
  while (GstPad* before = GST_PAD_PEER(pad_of(first, "sink"))) first = GST_PAD_PARENT(before);
  return first;
}

bool is_ours(gpointer element) { return g_str_has_prefix(G_OBJECT_TYPE_NAME(element), "GstCuda"); }

// The messages of stock elements quote the path.
std::string describe_local_error(const GError* error, Kind kind) {
  const std::string subject = kind == Kind::Device ? "The camera's device " : "The camera's file ";
  if (error->domain != GST_RESOURCE_ERROR)
    return subject + "gives no " + (kind == Kind::Device ? kMjpeg.name : kCodecNames) + ".";
  if (error->code == GST_RESOURCE_ERROR_NOT_FOUND) return subject + "is not found.";
  if (error->code == GST_RESOURCE_ERROR_BUSY) return subject + "is in use by another program.";
  if (error->code == GST_RESOURCE_ERROR_READ) return subject + "cannot be read.";
  return subject + "cannot be opened: it is of another kind, or this user may not read it.";
}

// Why a frame is lost, if the message is about one.
std::string fault_in(GstMessage* message, bool over_rtp) {
  constexpr const char* kRtpLimit =
      "RTP carries JPEG of at most 2040 pixels a side. Lower the camera's size, or use its HTTP URL.";
  if (gst_message_has_name(message, "cudaimage-frame-error")) {
    // Some cameras send what is left of a larger size in the header's byte.
    return std::string("No frame can be decoded: ") +
           gst_structure_get_string(gst_message_get_structure(message), "cause") +
           (over_rtp ? std::string(". ") + kRtpLimit : "");
  }
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_WARNING) return "";
  g_autoptr(GError) warning = nullptr;
  gst_message_parse_warning(message, &warning, nullptr);
  const std::string origin = GST_MESSAGE_SRC_NAME(message);
  if (origin == "unpacker" && g_error_matches(warning, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT))
    return std::string("The camera's frames state no size. ") + kRtpLimit;
  return origin == "mask" && warning->domain == GST_STREAM_ERROR
             ? "No frame can be masked safely: each has stray bytes."
             : "";
}

}  // namespace

Pipeline::Pipeline(const CameraSettings& settings, int gpu, bool may_use_nvdec, Counters& counters,
                   Receiver receiver)
    : settings_(settings),
      gpu_(gpu),
      live_(settings.source.kind != Kind::File),
      counters_(counters),
      receiver_(std::move(receiver)),
      pipeline_(make_elements(source_of(settings.source) + " " + filters_of(settings, gpu))),
      decoding_({settings, gpu, may_use_nvdec, counters, pipeline_.get(), first_filter_in(pipeline_.get())}) {
  if (GstElement* mask = element("mask")) {
    g_object_set(mask, "regions", settings.masks.c_str(), nullptr);
    add_probe<&Pipeline::on_masked_frame>(pad_of(mask, "src"), GST_PAD_PROBE_TYPE_BUFFER, this);
  }
  if (GstElement* motion = element("motion")) {
    g_object_set(motion, "sensitivity", settings.motion_sensitivity, "min-size", settings.motion_min_size,
                 "hold", static_cast<guint64>(settings.motion_hold * GST_SECOND), nullptr);
  }
  add_probe<&Pipeline::on_whole_frame>(whole_pad_, GST_PAD_PROBE_TYPE_BUFFER, this);
  set_up_source();

  g_object_set(element("sink"), "sync", gboolean{!live_}, nullptr);
  GstAppSinkCallbacks callbacks{};
  callbacks.new_sample = [](GstAppSink* sink, gpointer self) {
    g_autoptr(GstSample) sample = gst_app_sink_pull_sample(sink);
    if (sample) static_cast<Pipeline*>(self)->take_output(sample);
    return GST_FLOW_OK;
  };
  gst_app_sink_set_callbacks(GST_APP_SINK(element("sink")), &callbacks, this, nullptr);
}

Pipeline::~Pipeline() {
  if (http_) http_->interrupt();
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  collect_counts();
}

void Pipeline::set_up_source() {
  const Source& source = settings_.source;
  GstElement* reader = element("source");
  if (source.kind == Kind::Http) {
    http_.emplace(reader, settings_);
  } else if (source.kind == Kind::Rtsp) {
    rtsp_.emplace(reader, source);
  } else {
    g_object_set(reader, source.kind == Kind::Device ? "device" : "location", source.location.c_str(),
                 nullptr);
  }
  GstElement* splitter = rtsp_ ? reader : element("demuxer");
  if (!splitter)
    return decoding_.connect(pad_of(reader, "src"), live_ ? &kMjpeg : kind_of_file(source).codec);
  const auto on_stream = +[](GstElement*, GstPad* stream, Decoding* decoding) {
    decoding->connect(stream, codec_in(plugin::CapsPtr(gst_pad_query_caps(stream, nullptr)).get()));
  };
  g_signal_connect(splitter, "pad-added", G_CALLBACK(on_stream), &decoding_);
}

// The mask covers a damaged frame whole. Viewers keep the one before instead.
GstPadProbeReturn Pipeline::on_masked_frame(GstPadProbeInfo* info) {
  if (!GST_BUFFER_FLAG_IS_SET(GST_PAD_PROBE_INFO_BUFFER(info), GST_BUFFER_FLAG_CORRUPTED))
    return GST_PAD_PROBE_OK;
  ++counters_.withheld;
  return GST_PAD_PROBE_DROP;
}

GstPadProbeReturn Pipeline::on_whole_frame(GstPadProbeInfo* info) {
  const plugin::CapsPtr caps(gst_pad_get_current_caps(whole_pad_));
  if (!caps) return GST_PAD_PROBE_OK;
  if (!whole_ || gst_sample_get_caps(whole_.get()) != caps.get()) {
    int width = 0, height = 0;
    gst_structure_get(gst_caps_get_structure(caps.get(), 0), "width", G_TYPE_INT, &width, "height",
                      G_TYPE_INT, &height, nullptr);
    note_size(width, height);
  }
  whole_.reset(gst_sample_new(GST_PAD_PROBE_INFO_BUFFER(info), caps.get(), nullptr, nullptr),
               gst_sample_unref);
  return GST_PAD_PROBE_OK;
}

// What no viewer sees is no motion. The crop counts pixels, so its share is known only now.
void Pipeline::note_size(int width, int height) {
  making_ = std::make_shared<const Making>(
      Making{backend_of(element("scaler")), decoding_.codec()->name, decoding_.decoder(), width, height});
  if (!settings_.motion) return;
  std::string ignored = settings_.masks + ";" + settings_.motion_ignore;
  const auto share = [](int pixels, int whole) { return std::min(1.0 * pixels / whole, 1.0); };
  const double left = share(settings_.crop_left, width), right = share(settings_.crop_right, width);
  const double top = share(settings_.crop_top, height), bottom = share(settings_.crop_bottom, height);
  for (const auto& [x, y, across, down] : {std::array{0.0, 0.0, left, 1.0},
                                           {1 - right, 0, right, 1},
                                           {0, 0, 1, top},
                                           {0, 1 - bottom, 1, bottom}}) {
    if (across > 0 && down > 0)
      ignored +=
          ";" + number_text(x) + "," + number_text(y) + "," + number_text(across) + "," + number_text(down);
  }
  g_object_set(element("motion"), "ignore", ignored.c_str(), nullptr);
}

void Pipeline::take_output(GstSample* sample) {
  GstBuffer* buffer = gst_sample_get_buffer(sample);
  if (const std::optional<GstClockTime> latency = Decoding::age_of(buffer)) {
    const auto* bound = std::ranges::lower_bound(kLatencyBounds, static_cast<double>(*latency) / GST_SECOND);
    ++counters_.latencies[bound - kLatencyBounds.begin()];
    counters_.latency_nanoseconds += *latency;
  }
  last_output_ = Clock::now();
  receiver_.frame(plugin::BufferMap(buffer, GST_MAP_READ).bytes(), whole_, making_);
}

void Pipeline::run(const std::stop_token& stop) {
  GstBus* bus = GST_ELEMENT_BUS(pipeline_.get());
  const std::stop_callback wake(stop, [bus] {
    gst_bus_post(bus, gst_message_new_application(nullptr, gst_structure_new_empty("stop")));
  });
  gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  keep_cuda_context(pipeline_.get(), gpu_);
  last_output_ = Clock::now();
  for (Clock::time_point counted; !stop.stop_requested();) {
    g_autoptr(GstMessage) message = gst_bus_timed_pop(bus, kBusTimeout);
    if (message) handle(message);
    if (!message || Clock::now() - counted >= std::chrono::nanoseconds(kBusTimeout)) {
      collect_counts();
      counted = Clock::now();
    }
    if (is_overdue()) give_up();
  }
}

// A camera that loses power or its cable leaves the connection open, and no error ever comes. One that sends
// is given time for its next key frame, since some make those rarely, and for its decoder to start.
bool Pipeline::is_overdue() const {
  const Clock::time_point now = Clock::now(), last_output = last_output_;
  const Clock::duration patience = ticks(settings_.timeout + (settings_.rate > 0 ? 1 / settings_.rate : 0));
  const Clock::time_point last_life = std::min(decoding_.last_sign_of_life(), last_output + kVideoPatience);
  return now - (decoding_.decoder_gives_nothing() ? last_output : std::max(last_output, last_life)) >
         patience;
}

void Pipeline::give_up() const {
  if (last_fault_time_ > last_output_.load()) throw std::runtime_error(last_fault_);
  if (http_) http_->throw_problem();
  if (decoding_.decoder_gives_nothing()) blame_decoder();
  if (decoding_.last_sign_of_life() > last_output_.load() + kVideoPatience)
    throw std::runtime_error(decoding_.awaits_key_frame() ? kNoKeyFrame : cannot_decode(*decoding_.codec()));
  throw std::runtime_error("The camera is silent.");
}

void Pipeline::blame_decoder() const {
  if (decoding_.uses_nvdec() && !decoding_.has_decoded())
    throw NvdecFailure(cannot_decode(*decoding_.codec()));
  throw std::runtime_error(cannot_decode(*decoding_.codec()));
}

void Pipeline::handle(GstMessage* message) {
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) fail(message);
  if (std::string fault = fault_in(message, rtsp_.has_value()); !fault.empty()) {
    last_fault_ = std::move(fault);
    last_fault_time_ = Clock::now();
  }
  if (gboolean is_active = FALSE; gst_message_has_name(message, "cudaimage-motion")) {
    gst_structure_get_boolean(gst_message_get_structure(message), "active", &is_active);
    receiver_.motion(is_active);
  }
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_EOS) return;
  const bool is_bare_mjpeg = !element("demuxer") && decoding_.codec() == &kMjpeg;
  const GstFormat unit = is_bare_mjpeg ? GST_FORMAT_BYTES : GST_FORMAT_TIME;
  if (live_ || !gst_element_seek_simple(pipeline_.get(), unit, GST_SEEK_FLAG_FLUSH, 0))
    throw std::runtime_error("The stream has ended.");
}

// An error's debug text is never used, since it quotes URLs.
void Pipeline::fail(GstMessage* message) const {
  g_autoptr(GError) error = nullptr;
  gst_message_parse_error(message, &error, nullptr);
  GstObject* origin = GST_MESSAGE_SRC(message);
  if (error->domain == own_errors()) throw std::runtime_error(error->message);
  if (is_ours(origin)) {
    if (g_error_matches(error, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED) ||
        g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND)) {
      throw GpuFailure(error->message);
    }
    throw std::runtime_error(error->message);
  }
  // A decoder's refusal may show only as an error of the element whose thread it has stopped.
  const bool is_decoders =
      origin == GST_OBJECT(element("video-decoder")) || (live_ && origin == GST_OBJECT(element("parser"))) ||
      (error->domain == GST_STREAM_ERROR && !decoding_.has_decoded() && element("video-decoder"));
  if (is_decoders) blame_decoder();
  if (rtsp_) rtsp_->fail(message, error);
  if (!http_) throw std::runtime_error(describe_local_error(error, settings_.source.kind));
  http_->throw_problem();
  throw std::runtime_error(kNoMjpeg);
}

void Pipeline::collect_counts() {
  const std::pair<const char*, Counter*> counters[] = {{"skipped", &counters_.skipped},
                                                       {"dropped", &counters_.undecodable},
                                                       {"damaged", &counters_.damaged},
                                                       {"uploads", &counters_.transfers},
                                                       {"downloads", &counters_.transfers}};
  std::map<std::string, uint64_t> totals;
  auto* children = GST_CHILD_PROXY(pipeline_.get());
  for (guint index = 0;; ++index) {
    const ObjectPtr<GObject> child(gst_child_proxy_get_child_by_index(children, index));
    if (!child) break;
    if (!is_ours(child.get())) continue;
    g_autoptr(GstStructure) stats = nullptr;
    g_object_get(child.get(), "stats", &stats, nullptr);
    const bool is_decoder = gst_structure_has_field(stats, "skipped");
    for (const auto& [name, counter] : counters) {
      if (!is_decoder && counter != &counters_.transfers) continue;
      if (guint64 count = 0; gst_structure_get_uint64(stats, name, &count)) totals[name] += count;
    }
  }
  for (const auto& [name, counter] : counters) {
    if (totals[name] > collected_[name])
      *counter += totals[name] - std::exchange(collected_[name], totals[name]);
  }
}

}  // namespace cudaimage::server
