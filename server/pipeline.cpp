#include "server/pipeline.hpp"

#include <gst/app/gstappsink.h>

#include <utility>

namespace cudaimage::server {
namespace {

using Kind = Source::Kind;

constexpr GstClockTime kBusTimeout = 200 * GST_MSECOND;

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
    return "appsrc name=source is-live=true format=time caps=image/jpeg,parsed=true" + newest_frames;
  if (source.kind == Kind::Rtsp)
    return "rtspsrc name=source latency=200 ! rtpjpegdepay name=unpacker" + newest_frames;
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
                     " ! cudajpegdec name=decoder auto-orient=true max-pixels=40000000 cuda-device-id=" +
                     std::to_string(gpu);
  if (camera.rate > 0) {
    int frames = 0, seconds = 1;
    gst_util_double_to_fraction(camera.rate, &frames, &seconds);
    line += " max-rate=" + std::to_string(frames) + "/" + std::to_string(seconds);
  }
  // Masks come first, so that no filter carries hidden pixels outward and no crop or turn moves them.
  if (!camera.masks.empty()) line += " ! cudamask name=mask";
  // The decoder leaves a container's rotation, and that of an interlaced frame, to a tag.
  if (camera.source.kind == Kind::File && !demuxer_of(camera.source).empty())
    line += " ! cudadownscale factor=1 video-direction=auto";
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

// The messages of stock elements quote the path.
std::string describe_local_error(const GError* error, Kind kind) {
  const std::string subject = kind == Kind::Device ? "The camera's device " : "The camera's file ";
  if (error->domain != GST_RESOURCE_ERROR) return subject + "gives no MJPEG.";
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
  if (!settings.masks.empty()) set_up_mask();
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
  if (source.kind == Kind::Http) return static_cast<void>(http_.emplace(reader, settings_));
  if (source.kind == Kind::Rtsp) return static_cast<void>(rtsp_.emplace(reader, source));
  g_object_set(reader, source.kind == Kind::Device ? "device" : "location", source.location.c_str(), nullptr);
}

// The mask covers a damaged frame whole. Viewers keep the one before instead.
void Pipeline::set_up_mask() {
  GstElement* mask = element("mask");
  g_object_set(mask, "regions", settings_.masks.c_str(), nullptr);
  const ObjectPtr<GstPad> pad(gst_element_get_static_pad(mask, "src"));
  const GstPadProbeCallback on_frame = [](GstPad*, GstPadProbeInfo* info, gpointer counters) {
    if (!GST_BUFFER_FLAG_IS_SET(GST_PAD_PROBE_INFO_BUFFER(info), GST_BUFFER_FLAG_CORRUPTED))
      return GST_PAD_PROBE_OK;
    ++static_cast<Counters*>(counters)->withheld;
    return GST_PAD_PROBE_DROP;
  };
  gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, on_frame, &counters_, nullptr);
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
    g_autoptr(GstMessage) message = gst_bus_timed_pop(bus, kBusTimeout);
    if (message) handle(message);
    collect_decoder_counts();
    // A camera that loses power or its cable leaves the connection open, and no error ever comes.
    if (Clock::now() - last_output_.load() > patience) give_up();
  }
}

void Pipeline::give_up() const {
  if (last_fault_time_ > last_output_.load()) throw std::runtime_error(last_fault_);
  if (http_) http_->throw_problem();
  throw std::runtime_error("The camera is silent.");
}

void Pipeline::handle(GstMessage* message) {
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) fail(message);
  if (std::string fault = fault_in(message, rtsp_.has_value()); !fault.empty()) {
    last_fault_ = std::move(fault);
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
    throw std::runtime_error(error->message);
  }
  if (rtsp_) rtsp_->fail(message, error);
  if (!http_) throw std::runtime_error(describe_local_error(error, settings_.source.kind));
  http_->throw_problem();
  throw std::runtime_error(kNoMjpeg);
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
