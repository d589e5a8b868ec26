#include "pipeline.hpp"

#include <gst/app/gstappsink.h>

#include <stdexcept>

namespace {

constexpr guint64 kMaxPixels = 40'000'000;  // so that one camera cannot take the others' memory

bool is_url(const std::string& source) {
  return source.starts_with("http://") || source.starts_with("https://");
}

bool is_device(const std::string& source) { return source.starts_with("/dev/"); }

std::string source_elements(const std::string& source) {
  // If the filters fall behind a live camera, old frames go before any work is spent on them.
  const std::string newest_frames = " ! image/jpeg ! queue leaky=downstream max-size-buffers=2";
  if (is_device(source)) return "v4l2src name=source" + newest_frames;
  if (is_url(source)) {
    return "souphttpsrc name=source is-live=true do-timestamp=true retries=0 ! multipartdemux" +
           newest_frames;
  }
  const std::string file = "filesrc name=source blocksize=65536 ! ";
  if (source.ends_with(".avi")) return file + "avidemux ! image/jpeg";
  if (source.ends_with(".mkv")) return file + "matroskademux ! image/jpeg";
  if (source.ends_with(".mov")) return file + "qtdemux ! image/jpeg";
  return file + "image/jpeg,framerate=30/1";
}

}  // namespace

void Pipeline::Stop::operator()(GstElement* pipeline) const {
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(pipeline);
}

Pipeline::Pipeline(const CameraSettings& settings)
    : live_(is_url(settings.source) || is_device(settings.source)) {
  const std::string description = source_elements(settings.source) +
                                  " ! cudajpegdec name=decoder ! cudamedian replace=specks"
                                  " ! cudabilateral strength=auto history=8"
                                  " ! cudadownscale name=scaler fit=contain ! cudajpegenc name=encoder"
                                  " ! appsink name=sink max-buffers=1";
  g_autoptr(GError) error = nullptr;
  pipeline_.reset(gst_parse_launch(description.c_str(), &error));
  if (error) throw std::runtime_error(error->message);

  // The source is set as a property, since in the description its characters would be syntax.
  g_object_set(element("source"), is_device(settings.source) ? "device" : "location", settings.source.c_str(),
               nullptr);
  g_object_set(element("decoder"), "max-pixels", kMaxPixels, nullptr);
  g_object_set(element("decoder"), "cuda-device-id", settings.gpu, nullptr);  // the others follow
  g_object_set(element("scaler"), "width", settings.size, "height", settings.size, nullptr);
  g_object_set(element("encoder"), "quality", settings.quality, nullptr);
  g_object_set(element("sink"), "sync", gboolean{!live_}, nullptr);
  gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
}

std::optional<std::string> Pipeline::next_frame() {
  constexpr GstClockTime kWait = 100 * GST_MSECOND;
  GstAppSink* sink = GST_APP_SINK(element("sink"));
  g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(sink, kWait);
  // The sink runs dry as the last frame begins, and the bus says when that frame's time is over.
  const bool ended = read_bus(gst_app_sink_is_eos(sink) && !sample ? kWait : 0);
  if (ended && (live_ || !rewind())) throw std::runtime_error("The stream has ended.");
  if (!sample) return std::nullopt;
  GstBuffer* buffer = gst_sample_get_buffer(sample);
  std::string jpeg(gst_buffer_get_size(buffer), '\0');
  gst_buffer_extract(buffer, 0, jpeg.data(), jpeg.size());
  return jpeg;
}

std::string Pipeline::backend() const {
  g_autoptr(GstStructure) stats = nullptr;
  g_object_get(element("decoder"), "stats", &stats, nullptr);
  return gst_structure_get_string(stats, "backend");
}

std::shared_ptr<GstContext> Pipeline::cuda_context() const {
  GstContext* context = gst_element_get_context(pipeline_.get(), "gst.cuda.context");
  return context ? std::shared_ptr<GstContext>(context, gst_context_unref) : nullptr;
}

GstElement* Pipeline::element(const char* name) const {
  GstElement* found = gst_bin_get_by_name(GST_BIN(pipeline_.get()), name);
  gst_object_unref(found);  // the pipeline keeps it alive
  return found;
}

// This also discards the other messages, which a camera with damaged frames would pile up.
bool Pipeline::read_bus(GstClockTime wait) const {
  g_autoptr(GstMessage) message =
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline_.get()), wait,
                                 static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_EOS));
  if (!message) return false;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS) return true;
  g_autoptr(GError) error = nullptr;
  gst_message_parse_error(message, &error, nullptr);
  // Of a refused connection, souphttpsrc says only "Internal data stream error".
  const bool from_camera = live_ && GST_MESSAGE_SRC(message) == GST_OBJECT(element("source"));
  if (from_camera && g_error_matches(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED)) {
    throw std::runtime_error("The camera does not answer with MJPEG.");
  }
  throw std::runtime_error(error->message);
}

// A container seeks by time, and a bare MJPEG file by bytes.
bool Pipeline::rewind() const {
  return gst_element_seek_simple(pipeline_.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0) ||
         gst_element_seek_simple(pipeline_.get(), GST_FORMAT_BYTES, GST_SEEK_FLAG_FLUSH, 0);
}
