#include "tests/elements/pipeline.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace cudaimage::test {
namespace {

constexpr std::chrono::seconds kPatience{60};

bool ends_stream(const MessagePtr& message) {
  return (message->type & (GST_MESSAGE_EOS | GST_MESSAGE_ERROR)) != 0;
}

}  // namespace

Pipeline::Pipeline(const std::string& description) {
  gst_init(nullptr, nullptr);
  backend();  // throws if the GPU is asked for and missing
  GError* failure = nullptr;
  GstElement* parsed =
      gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &failure);
  if (!parsed) {
    const std::string cause = failure->message;
    g_error_free(failure);
    throw std::runtime_error(cause + ": " + description);
  }
  pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(parsed)));
  if (element("in") && GST_IS_APP_SRC(element("in")) &&
      description.find(" format=bytes") == std::string::npos) {
    set("in", "format", "time");
  }
  const plugin::ObjectPtr<GstBus> bus(gst_element_get_bus(get()));
  gst_bus_set_sync_handler(
      bus.get(),
      [](GstBus*, GstMessage* message, gpointer data) {
        auto& self = *static_cast<Pipeline*>(data);
        const std::lock_guard lock(self.mutex_);
        self.messages_.emplace_back(message);
        self.message_arrived_.notify_all();
        return GST_BUS_DROP;
      },
      this, nullptr);
  gst_element_set_state(get(), GST_STATE_READY);
}

Pipeline::~Pipeline() {
  gst_element_set_state(get(), GST_STATE_NULL);
  gst_bus_set_sync_handler(plugin::ObjectPtr<GstBus>(gst_element_get_bus(get())).get(), nullptr, nullptr,
                           nullptr);
}

GstElement* Pipeline::element(const std::string& name) const {
  return plugin::ObjectPtr<GstElement>(gst_bin_get_by_name(GST_BIN(get()), name.c_str())).get();
}

GstPad* Pipeline::pad(const std::string& element_name, const char* pad_name) const {
  return plugin::ObjectPtr<GstPad>(gst_element_get_static_pad(element(element_name), pad_name)).get();
}

void Pipeline::set(const std::string& element_name, const char* property, const std::string& value) const {
  gst_util_set_object_arg(G_OBJECT(element(element_name)), property, value.c_str());
}

Pipeline& Pipeline::play() {
  if (!std::exchange(playing_, true)) gst_element_set_state(get(), GST_STATE_PLAYING);
  return *this;
}

void Pipeline::push(BufferPtr buffer, const std::string& caps, const std::string& source) {
  play();
  if (!caps.empty())
    gst_app_src_set_caps(GST_APP_SRC(element(source)), CapsPtr(gst_caps_from_string(caps.c_str())).get());
  gst_app_src_push_buffer(GST_APP_SRC(element(source)), buffer.release());
}

SamplePtr Pipeline::pull(const std::string& sink) {
  play();
  GstAppSink* appsink = GST_APP_SINK(element(sink));
  for (const auto start = std::chrono::steady_clock::now();
       std::chrono::steady_clock::now() - start < kPatience;) {
    const bool failed = !error().empty();
    if (GstSample* sample = gst_app_sink_try_pull_sample(appsink, 10 * GST_MSECOND)) return SamplePtr(sample);
    if (failed || gst_app_sink_is_eos(appsink)) return nullptr;
  }
  throw std::runtime_error("no frame came out of " + sink);
}

void Pipeline::end_sources() {
  for (GList* child = GST_BIN_CHILDREN(get()); child; child = child->next) {
    if (GST_IS_APP_SRC(child->data)) gst_app_src_end_of_stream(GST_APP_SRC(child->data));
  }
}

std::vector<SamplePtr> Pipeline::finish(const std::string& sink) {
  play().end_sources();
  std::vector<SamplePtr> samples;
  if (!element(sink)) {
    run();
    return samples;
  }
  while (SamplePtr sample = pull(sink)) samples.push_back(std::move(sample));
  return samples;
}

std::string Pipeline::run() {
  play();
  std::unique_lock lock(mutex_);
  if (!message_arrived_.wait_for(lock, kPatience,
                                 [this] { return std::ranges::any_of(messages_, ends_stream); })) {
    throw std::runtime_error("the pipeline did not end");
  }
  lock.unlock();
  return error();
}

std::string Pipeline::error() const {
  const std::vector<MessagePtr> errors = messages(GST_MESSAGE_ERROR);
  if (errors.empty()) return {};
  GError* failure = nullptr;
  gchar* details = nullptr;
  gst_message_parse_error(errors[0].get(), &failure, &details);
  std::string text = failure->message + ("\n" + plugin::take_string(details));
  g_error_free(failure);
  return text;
}

std::vector<MessagePtr> Pipeline::messages(GstMessageType type, const char* structure_name) const {
  const std::lock_guard lock(mutex_);
  std::vector<MessagePtr> found;
  for (const MessagePtr& message : messages_) {
    if (message->type == type && (!structure_name || gst_message_has_name(message.get(), structure_name))) {
      found.emplace_back(gst_message_ref(message.get()));
    }
  }
  return found;
}

void Pipeline::forget_messages() {
  const std::lock_guard lock(mutex_);
  std::erase_if(messages_, [](const MessagePtr& message) { return !ends_stream(message); });
}

uint64_t Pipeline::stat(const std::string& element_name, const char* counter) const {
  GstStructure* stats = nullptr;
  g_object_get(element(element_name), "stats", &stats, nullptr);
  guint64 value = 0;
  const bool present = gst_structure_get_uint64(stats, counter, &value);
  gst_structure_free(stats);
  if (!present) throw std::runtime_error(element_name + " has no counter " + counter);
  return value;
}

void on_probe(GstPad* pad, GstPadProbeType type, std::function<GstPadProbeReturn(GstPadProbeInfo*)> action) {
  using Action = decltype(action);
  gst_pad_add_probe(
      pad, type,
      [](GstPad*, GstPadProbeInfo* info, gpointer data) { return (*static_cast<Action*>(data))(info); },
      new Action(std::move(action)), [](gpointer data) { delete static_cast<Action*>(data); });
}

bool eventually(const std::function<bool()>& condition) {
  const gint64 deadline = g_get_monotonic_time() + 30 * G_TIME_SPAN_SECOND;
  while (!condition()) {
    if (g_get_monotonic_time() > deadline) return false;
    g_usleep(1000);
  }
  return true;
}

std::string raw_caps(Format format, int width, int height, const std::string& more) {
  return std::string(format == Format::F32LE ? "video/x-disparity" : "video/x-raw") +
         ",format=" + format_info(format).name + ",width=" + std::to_string(width) +
         ",height=" + std::to_string(height) + ",framerate=25/1" + more;
}

BufferPtr to_buffer(std::span<const uint8_t> bytes, int index) {
  BufferPtr buffer(bytes.empty() ? gst_buffer_new() : gst_buffer_new_memdup(bytes.data(), bytes.size()));
  if (index >= 0) {
    buffer->pts = index * kFrameTime;
    buffer->duration = kFrameTime;
  }
  return buffer;
}

BufferPtr to_buffer(const Picture& picture, int index) {
  const ImageLayout& layout = picture.layout();
  if (layout.format == Format::F32LE) {
    Picture tight(ImageLayout::aligned(layout.format, layout.width, layout.height, sizeof(float)));
    copy_on_host(tight.view(), picture.view());
    return to_buffer(tight.bytes(), index);
  }
  BufferPtr buffer = to_buffer(picture.bytes(), index);
  gsize offsets[GST_VIDEO_MAX_PLANES] = {};
  gint strides[GST_VIDEO_MAX_PLANES] = {};
  std::ranges::copy(layout.offsets, offsets);
  std::ranges::copy(layout.strides, strides);
  const FormatInfo& info = format_info(layout.format);
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                 gst_video_format_from_string(info.name), layout.width, layout.height,
                                 info.plane_count, offsets, strides);
  return buffer;
}

Bytes to_bytes(const SamplePtr& sample) {
  const plugin::BufferMap map(gst_sample_get_buffer(sample.get()), GST_MAP_READ);
  return {map.bytes().begin(), map.bytes().end()};
}

std::string caps_field(const SamplePtr& sample, const char* field) {
  const GValue* value =
      gst_structure_get_value(gst_caps_get_structure(gst_sample_get_caps(sample.get()), 0), field);
  if (!value) return {};
  return G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value)
                                     : plugin::take_string(gst_value_serialize(value));
}

Picture to_picture(const SamplePtr& sample) {
  if (!sample) throw std::runtime_error("there is no frame");
  GstCaps* caps = gst_sample_get_caps(sample.get());
  const std::optional<Format> format = format_from_name(caps_field(sample, "format"));
  if (!format) throw std::runtime_error("unknown format in " + plugin::to_string(caps));
  ImageLayout layout = ImageLayout::aligned(*format, std::stoi(caps_field(sample, "width")),
                                            std::stoi(caps_field(sample, "height")), sizeof(float));
  Bytes bytes = to_bytes(sample);
  if (GstVideoInfo info; *format != Format::F32LE && gst_video_info_from_caps(&info, caps)) {
    const bool cuda = gst_caps_features_contains(gst_caps_get_features(caps, 0), "memory:CUDAMemory");
    const GstVideoMeta* meta =
        cuda ? gst_buffer_get_video_meta(gst_sample_get_buffer(sample.get())) : nullptr;
    std::copy_n(meta ? meta->offset : info.offset, kMaxPlanes, layout.offsets.begin());
    std::copy_n(meta ? meta->stride : info.stride, kMaxPlanes, layout.strides.begin());
    layout.size = meta ? bytes.size() : info.size;
  }
  if (bytes.size() != layout.size) throw std::runtime_error("the frame is not in the default layout");
  Picture picture(layout);
  picture.bytes() = std::move(bytes);
  return picture;
}

Picture filter_picture(const std::string& elements, const Picture& picture, const std::string& more_caps) {
  const ImageLayout& layout = picture.layout();
  Pipeline pipeline("appsrc name=in ! " + elements + " ! appsink name=out sync=false");
  pipeline.push(to_buffer(picture), raw_caps(layout.format, layout.width, layout.height, more_caps));
  const std::vector<SamplePtr> samples = pipeline.finish();
  if (samples.size() != 1)
    throw std::runtime_error(elements + " gave " + std::to_string(samples.size()) +
                             " frames: " + pipeline.error());
  return to_picture(samples[0]);
}

}  // namespace cudaimage::test
