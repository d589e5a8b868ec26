#include "server/pipeline.hpp"

#include <gst/app/gstappsink.h>

#include <utility>

namespace cudaimage::server {
namespace {

using Kind = Source::Kind;

constexpr GstClockTime kWatchPeriod = 200 * GST_MSECOND;

// Empty for bare MJPEG.
std::string demuxer_of(const Source& file) {
  const std::string name = lower_case(file.location);
  if (name.ends_with(".avi")) return "avidemux";
  if (name.ends_with(".mkv")) return "matroskademux";
  return name.ends_with(".mov") ? "qtdemux" : "";
}

std::string source_elements(const Source& source) {
  // If the filters fall behind a live camera, old frames go before any work is spent on them. A network
  // delivers late frames in a burst, for which there is room.
  const std::string newest_frames =
      " ! image/jpeg ! queue name=queue leaky=downstream max-size-buffers=8 max-size-time=0";
  if (source.kind == Kind::Device) return "v4l2src name=source" + newest_frames;
  if (source.kind == Kind::Http)
    return "appsrc name=source is-live=true format=time ! multipartdemux" + newest_frames;
  if (source.kind == Kind::Rtsp) return "rtspsrc name=source latency=200 ! rtpjpegdepay" + newest_frames;
  const std::string demuxer = demuxer_of(source);
  return "filesrc name=source blocksize=65536 ! " +
         (demuxer.empty() ? "image/jpeg,framerate=30/1" : demuxer + " ! image/jpeg");
}

std::string unless_zero(const char* property, int value) {
  return value == 0 ? "" : std::string(" ") + property + "=" + std::to_string(value);
}

// It holds only numbers and fixed words. The operator's text is set as properties, where it is no syntax.
std::string description_of(const CameraSettings& camera, int gpu) {
  // max-pixels keeps one camera from taking the others' memory. The other elements follow the decoder's GPU.
  std::string line = source_elements(camera.source) +
                     " ! cudajpegdec name=decoder max-pixels=40000000 cuda-device-id=" + std::to_string(gpu);
  if (camera.rate > 0) {
    int frames = 0, seconds = 1;
    gst_util_double_to_fraction(camera.rate, &frames, &seconds);
    line += " max-rate=" + std::to_string(frames) + "/" + std::to_string(seconds);
  }
  // Masks come first, so that no filter carries hidden pixels outward and no crop or turn moves them.
  if (!camera.masks.empty()) line += " ! cudamask name=mask";
  if (camera.denoise) line += " ! cudamedian replace=specks ! cudabilateral strength=auto history=8";
  line += " ! cudadownscale fit=contain" + unless_zero("width", camera.width) +
          unless_zero("height", camera.height) + unless_zero("crop-left", camera.crop_left) +
          unless_zero("crop-right", camera.crop_right) + unless_zero("crop-top", camera.crop_top) +
          unless_zero("crop-bottom", camera.crop_bottom);
  if (!camera.direction.empty()) line += " video-direction=" + camera.direction;
  return line + " ! cudajpegenc quality=" + std::to_string(camera.quality) +
         unless_zero("bitrate", camera.bitrate) + " ! appsink name=sink enable-last-sample=false";
}

GstCaps* arrival_clock() {
  static GstCaps* const caps = gst_caps_new_empty_simple("timestamp/x-camera-server-arrival");
  return caps;
}

std::string describe_rtsp_error(GstMessage* message, const GError* error, bool has_answered) {
  const GstStructure* details = nullptr;
  gst_message_parse_error_details(message, &details);
  if (guint status = 0; details && gst_structure_get_uint(details, "rtsp-status-code", &status))
    return describe_refusal(status);
  if (g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ))
    return describe_refusal(SOUP_STATUS_UNAUTHORIZED);
  if (g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ_WRITE) ||
      (g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE) && !has_answered))
    return "The camera cannot be reached, or its certificate is not trusted.";
  return "The connection to the camera broke.";
}

}  // namespace

Pipeline::Pipeline(const CameraSettings& settings, int gpu, Counters& counters, Receiver receiver)
    : settings_(settings),
      gpu_(gpu),
      live_(settings.source.kind != Kind::File),
      counters_(counters),
      receiver_(std::move(receiver)) {
  g_autoptr(GError) error = nullptr;
  pipeline_.reset(gst_parse_launch(description_of(settings, gpu).c_str(), &error));
  if (pipeline_) g_object_ref_sink(pipeline_.get());
  if (error) throw std::runtime_error(error->message);
  if (!settings.masks.empty()) g_object_set(element("mask"), "regions", settings.masks.c_str(), nullptr);
  set_up_source();
  watch_input();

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
  collect_decoder_counts();
}

GstElement* Pipeline::element(const char* name) const {
  const ObjectPtr<GstElement> found(gst_bin_get_by_name(GST_BIN(pipeline_.get()), name));
  return found.get();  // the pipeline keeps it alive
}

void Pipeline::set_up_source() {
  const Source& source = settings_.source;
  GstElement* reader = element("source");
  g_autoptr(GTlsDatabase) authorities = nullptr;
  if (!source.ca_file.empty()) {
    authorities = g_tls_file_database_new(source.ca_file.c_str(), nullptr);
    if (!authorities) throw std::runtime_error("The camera's ca-file cannot be read.");
  }
  if (source.kind == Kind::Http) return static_cast<void>(http_.emplace(reader, settings_, authorities));
  g_object_set(reader, source.kind == Kind::Device ? "device" : "location", source.location.c_str(), nullptr);
  if (source.kind != Kind::Rtsp) return;

  gst_util_set_object_arg(G_OBJECT(reader), "protocols", source.transport.c_str());
  g_object_set(reader, "tls-database", authorities, nullptr);
  if (!source.user.empty())
    g_object_set(reader, "user-id", source.user.c_str(), "user-pw", source.password.c_str(), nullptr);
  const auto select = +[](GstElement*, guint, GstCaps* caps, Pipeline* self) -> gboolean {
    const char* codec = gst_structure_get_string(gst_caps_get_structure(caps, 0), "encoding-name");
    if (g_strcmp0(codec, "JPEG") == 0) return !self->saw_jpeg_.exchange(true);
    self->saw_other_codec_ = true;
    return FALSE;
  };
  g_signal_connect(reader, "select-stream", G_CALLBACK(select), this);
}

void Pipeline::watch_input() {
  GstElement* inlet = element(live_ ? "queue" : "decoder");
  const ObjectPtr<GstPad> pad(gst_element_get_static_pad(inlet, "sink"));
  const GstPadProbeCallback on_input = [](GstPad*, GstPadProbeInfo* info, gpointer self) {
    static_cast<Pipeline*>(self)->take_input(info);
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, on_input, this, nullptr);
  const auto on_overrun = +[](GstElement*, Counters* counters) { ++counters->overloaded; };
  if (live_) g_signal_connect(inlet, "overrun", G_CALLBACK(on_overrun), &counters_);
}

void Pipeline::take_input(GstPadProbeInfo* info) {
  counters_.received_bytes += gst_buffer_get_size(GST_PAD_PROBE_INFO_BUFFER(info));
  if (!live_) return;
  GstBuffer* buffer = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
  info->data = buffer;
  gst_buffer_add_reference_timestamp_meta(buffer, arrival_clock(), gst_util_get_timestamp(),
                                          GST_CLOCK_TIME_NONE);
  if (http_) http_->finish_frame(buffer);
}

void Pipeline::take_output(GstSample* sample) {
  if (backend_.empty()) {
    g_autoptr(GstStructure) stats = nullptr;
    g_object_get(element("decoder"), "stats", &stats, nullptr);
    backend_ = gst_structure_get_string(stats, "backend");
  }
  GstBuffer* buffer = gst_sample_get_buffer(sample);
  if (const auto* arrival = gst_buffer_get_reference_timestamp_meta(buffer, arrival_clock())) {
    const GstClockTime latency = gst_util_get_timestamp() - arrival->timestamp;
    const auto* bound = std::ranges::lower_bound(kLatencyBounds, static_cast<double>(latency) / GST_SECOND);
    ++counters_.latencies[bound - kLatencyBounds.begin()];
    counters_.latency_nanoseconds += latency;
  }
  last_output_ = Clock::now();
  receiver_(plugin::BufferMap(buffer, GST_MAP_READ).bytes(), backend_);
}

void Pipeline::run(const std::stop_token& stop) {
  GstBus* bus = GST_ELEMENT_BUS(pipeline_.get());
  const std::stop_callback wake(stop, [bus] {
    gst_bus_post(bus, gst_message_new_application(nullptr, gst_structure_new_empty("stop")));
  });
  gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  keep_cuda_context();
  last_output_ = Clock::now();
  const Clock::duration patience = ticks(settings_.timeout + (settings_.rate > 0 ? 1 / settings_.rate : 0));
  while (!stop.stop_requested()) {
    g_autoptr(GstMessage) message = gst_bus_timed_pop(bus, kWatchPeriod);
    if (message) handle(message);
    collect_decoder_counts();
    // A camera that loses power or its cable leaves the connection open, and no error ever comes.
    if (const Clock::time_point last = last_output_; Clock::now() - last > patience) {
      throw std::runtime_error(last_fault_time_ > last ? "No frame can be decoded: " + last_fault_
                                                       : "The camera is silent.");
    }
  }
}

void Pipeline::handle(GstMessage* message) {
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) fail(message);
  if (gst_message_has_name(message, "cudaimage-frame-error")) {
    last_fault_ = gst_structure_get_string(gst_message_get_structure(message), "cause");
    last_fault_time_ = Clock::now();
  }
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_EOS) return;
  const GstFormat unit = demuxer_of(settings_.source).empty() ? GST_FORMAT_BYTES : GST_FORMAT_TIME;
  if (live_ || !gst_element_seek_simple(pipeline_.get(), unit, GST_SEEK_FLAG_FLUSH, 0))
    throw std::runtime_error("The stream has ended.");
}

// An error's debug text is never used, since it quotes URLs.
void Pipeline::fail(GstMessage* message) const {
  g_autoptr(GError) error = nullptr;
  gst_message_parse_error(message, &error, nullptr);
  GstObject* origin = GST_MESSAGE_SRC(message);
  if (g_str_has_prefix(G_OBJECT_TYPE_NAME(origin), "GstCuda")) {
    if (g_error_matches(error, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED) ||
        g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND)) {
      throw GpuFailure(error->message);
    }
  } else if (settings_.source.kind == Kind::Rtsp) {
    throw std::runtime_error(saw_other_codec_ && !saw_jpeg_ ? "The camera offers no MJPEG at this URL."
                                                            : describe_rtsp_error(message, error, saw_jpeg_));
  } else if (http_ && error->domain == GST_STREAM_ERROR) {
    throw std::runtime_error("The camera does not answer with MJPEG.");
  }
  throw std::runtime_error(error->message);
}

void Pipeline::collect_decoder_counts() {
  g_autoptr(GstStructure) stats = nullptr;
  g_object_get(element("decoder"), "stats", &stats, nullptr);
  for (const auto& [name, counter] : {std::pair{"skipped", &counters_.skipped},
                                      {"dropped", &counters_.undecodable},
                                      {"damaged", &counters_.damaged}}) {
    guint64 count = 0;
    gst_structure_get_uint64(stats, name, &count);
    uint64_t& collected = collected_[name];
    if (count > collected) *counter += count - std::exchange(collected, count);
  }
}

// A new context is slow to make, so each GPU's stays while all its cameras are away.
void Pipeline::keep_cuda_context() const {
  static std::mutex mutex;
  static std::map<int, GstContext*> kept;
  const std::lock_guard lock(mutex);
  if (!kept[gpu_]) kept[gpu_] = gst_element_get_context(pipeline_.get(), "gst.cuda.context");
}

}  // namespace cudaimage::server
