#include "server/elements.hpp"

namespace cudaimage::server {
namespace {

std::mutex contexts_mutex;

GstContext*& kept_context(int gpu) {
  static std::map<int, GstContext*> kept;
  return kept[gpu];
}

}  // namespace

ObjectPtr<GstElement> make_elements(const std::string& description) {
  g_autoptr(GError) error = nullptr;
  ObjectPtr<GstElement> made(gst_parse_launch(description.c_str(), &error));
  if (made) g_object_ref_sink(made.get());
  if (error) throw std::runtime_error(error->message);
  return made;
}

bool is_installed(const std::string& element) {
  return ObjectPtr<GstElementFactory>(gst_element_factory_find(element.c_str())) != nullptr;
}

GstElement* child_of(GstElement* bin, const char* name) {
  return ObjectPtr<GstElement>(gst_bin_get_by_name(GST_BIN(bin), name)).get();
}

GstPad* pad_of(GstElement* element, const char* name) {
  return ObjectPtr<GstPad>(gst_element_get_static_pad(element, name)).get();
}

std::string backend_of(GstElement* element) {
  g_autoptr(GstStructure) stats = nullptr;
  g_object_get(element, "stats", &stats, nullptr);
  return gst_structure_get_string(stats, "backend");
}

std::string unless_zero(const char* property, int value) {
  return value == 0 ? "" : std::string(" ") + property + "=" + std::to_string(value);
}

std::string on_gpu(int gpu) { return " cuda-device-id=" + std::to_string(gpu); }

std::string scaler_of(const CameraSettings& camera, int gpu, int width, int height) {
  return "cudadownscale name=scaler fit=contain" + on_gpu(gpu) + unless_zero("width", width) +
         unless_zero("height", height) + unless_zero("crop-left", camera.crop_left) +
         unless_zero("crop-right", camera.crop_right) + unless_zero("crop-top", camera.crop_top) +
         unless_zero("crop-bottom", camera.crop_bottom) +
         (camera.direction.empty() ? "" : " video-direction=" + camera.direction);
}

std::string nvcodec_element(const std::string& codec, const char* kind, int gpu) {
  return "nv" + codec + (gpu == 0 ? "" : "device" + std::to_string(gpu)) + kind;
}

void keep_cuda_context(GstElement* pipeline, int gpu) {
  const std::lock_guard lock(contexts_mutex);
  if (!kept_context(gpu)) kept_context(gpu) = gst_element_get_context(pipeline, "gst.cuda.context");
}

void give_cuda_context(GstElement* element, int gpu) {
  const std::lock_guard lock(contexts_mutex);
  if (kept_context(gpu)) gst_element_set_context(element, kept_context(gpu));
}

plugin::MiniPtr<GstSample> untimed(GstSample* frame) {
  const plugin::BufferPtr buffer(gst_buffer_copy(gst_sample_get_buffer(frame)));
  buffer->pts = buffer->dts = buffer->duration = GST_CLOCK_TIME_NONE;
  return plugin::MiniPtr<GstSample>(
      gst_sample_new(buffer.get(), gst_sample_get_caps(frame), nullptr, nullptr));
}

}  // namespace cudaimage::server
