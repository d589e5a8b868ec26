#include "server/snapshot.hpp"

#include <gst/app/app.h>

namespace cudaimage::server {

std::string take_snapshot(Camera& camera, int width, int height) {
  const std::lock_guard lock(camera.snapshot_mutex);
  const CameraState state = camera.state();
  if (!state.whole) throw std::runtime_error(state.problem);
  const ObjectPtr<GstElement> pipeline = make_elements(
      "appsrc name=source format=time ! " + scaler_of(camera.settings, camera.gpu, width, height) +
      " ! cudajpegenc async-depth=1" + on_gpu(camera.gpu) +
      " quality=" + std::to_string(camera.settings.quality) + " ! appsink name=sink");
  gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
  gst_app_src_push_sample(GST_APP_SRC(child_of(pipeline.get(), "source")), untimed(state.whole.get()).get());
  g_autoptr(GstMessage) end =
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), 10 * GST_SECOND,
                                 static_cast<GstMessageType>(GST_MESSAGE_ASYNC_DONE | GST_MESSAGE_ERROR));
  g_autoptr(GstSample) file =
      gst_app_sink_try_pull_preroll(GST_APP_SINK(child_of(pipeline.get(), "sink")), 0);
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  if (camera.is_stopped()) throw std::runtime_error(camera.state().problem);
  if (!file) throw std::runtime_error("The snapshot could not be made.");
  const plugin::BufferMap jpeg(gst_sample_get_buffer(file), GST_MAP_READ);
  return {jpeg.bytes().begin(), jpeg.bytes().end()};
}

}  // namespace cudaimage::server
