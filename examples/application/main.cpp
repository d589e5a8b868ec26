// own-kernel PHOTO.jpg...
//
// Decodes and filters photos in the application's CUDA context, and measures each result with the
// application's own kernel, for several median windows. No raw frame crosses the bus.
#define GST_USE_UNSTABLE_API
#include <gst/app/app.h>
#include <gst/video/video.h>
#if GST_CHECK_VERSION(1, 24, 0)
#include <gst/cuda/gstcuda.h>
#else
#include <gst/cuda/gstcudautils.h>
#endif

#include <cstdio>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

#include "roughness.hpp"

namespace {

constexpr int kDevice = 0;
// With the decoder's two properties, each file gives either a frame or a cudaimage-frame-error, and never
// both.
constexpr const char* kPipeline =
    "appsrc name=in format=time caps=image/jpeg,parsed=true"
    " ! cudajpegdec backend=cuda placeholders=true discard-corrupted-frames=true"
    " ! cudamedian name=median backend=cuda ! video/x-raw(memory:CUDAMemory),format=RGBA"
    " ! appsink name=out sync=false";

// The pipeline can go on with the next file.
struct BadFile : std::runtime_error {
  using runtime_error::runtime_error;
};

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

// Offers GStreamer the primary context, which the CUDA runtime and the libraries built on it use.
GstContext* wrap_primary_context() {
  if (!gst_cuda_load_library()) throw std::runtime_error("this example needs an NVIDIA GPU and its driver");
  check(cudaSetDevice(kDevice));
  CUcontext primary = nullptr;
  gst_cuda_context_pop(&primary);  // gets the handle without linking to the driver
  GstCudaContext* wrapped = gst_cuda_context_new_wrapped(primary, kDevice);
  if (!wrapped || !gst_cuda_context_push(wrapped)) throw std::runtime_error("cannot wrap the CUDA context");
  GstContext* context = gst_context_new_cuda_context(wrapped);
  gst_object_unref(wrapped);
  return context;
}

GstBuffer* read_file(const char* path) {
  g_autoptr(GError) error = nullptr;
  gchar* bytes = nullptr;
  gsize size = 0;
  if (!g_file_get_contents(path, &bytes, &size, &error)) throw std::runtime_error(error->message);
  return gst_buffer_new_wrapped(bytes, size);
}

struct StopPipeline {
  void operator()(GstElement* pipeline) const {
    gst_element_set_state(pipeline, GST_STATE_NULL);
    gst_object_unref(pipeline);
  }
};
using Pipeline = std::unique_ptr<GstElement, StopPipeline>;

Pipeline start_pipeline(GstContext* context) {
  g_autoptr(GError) error = nullptr;
  Pipeline pipeline(gst_parse_launch(kPipeline, &error));
  if (error) throw std::runtime_error(error->message);
  gst_element_set_context(pipeline.get(), context);  // before the first change of state
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  return pipeline;
}

// The reply to the file that was pushed last. No sample follows a bad file or an error, so a plain pull would
// wait for ever.
GstSample* pull_reply(GstElement* pipeline) {
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "out");
  while (true) {
    if (GstSample* sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 10 * GST_MSECOND)) return sample;
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(
        GST_ELEMENT_BUS(pipeline), static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_ELEMENT));
    if (!message) continue;
    if (gst_message_has_name(message, "cudaimage-frame-error"))
      throw BadFile(gst_structure_get_string(gst_message_get_structure(message), "cause"));
    if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_ERROR) continue;
    g_autoptr(GError) error = nullptr;
    gst_message_parse_error(message, &error, nullptr);
    throw std::runtime_error(error->message);
  }
}

// `total` is scratch in device memory.
unsigned long long measure(GstSample* sample, unsigned long long* total) {
  GstVideoInfo info;
  GstVideoFrame frame;
  if (!gst_video_info_from_caps(&info, gst_sample_get_caps(sample)) ||
      !gst_video_frame_map(&frame, &info, gst_sample_get_buffer(sample),
                           static_cast<GstMapFlags>(GST_MAP_READ | GST_MAP_CUDA))) {
    throw std::runtime_error("cannot map the frame for CUDA");
  }
  const std::unique_ptr<GstVideoFrame, void (*)(GstVideoFrame*)> unmap(&frame, gst_video_frame_unmap);
#if GST_CHECK_VERSION(1, 24, 0)
  gst_cuda_memory_sync(GST_CUDA_MEMORY_CAST(frame.map[0].memory));  // other producers may still be writing
#endif
  // Rows are padded, so the stride is the mapped frame's and not the caps'.
  const RgbaFrame view{static_cast<const unsigned char*>(GST_VIDEO_FRAME_PLANE_DATA(&frame, 0)),
                       static_cast<size_t>(GST_VIDEO_FRAME_PLANE_STRIDE(&frame, 0)), info.width, info.height};
  unsigned long long result = 0;
  check(cudaMemsetAsync(total, 0, sizeof(result), cudaStreamPerThread));
  add_roughness(view, total, cudaStreamPerThread);
  check(cudaGetLastError());
  check(cudaMemcpyAsync(&result, total, sizeof(result), cudaMemcpyDeviceToHost, cudaStreamPerThread));
  check(cudaStreamSynchronize(cudaStreamPerThread));  // a released frame is written again at once
  return result;
}

void measure_photo(GstElement* pipeline, const char* path, unsigned long long* total) {
  g_autoptr(GstBuffer) photo = read_file(path);
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "in");
  g_autoptr(GstElement) median = gst_bin_get_by_name(GST_BIN(pipeline), "median");
  for (const int radius : {0, 1, 2, 4}) {
    g_object_set(median, "radius", radius, nullptr);
    gst_app_src_push_buffer(GST_APP_SRC(source), gst_buffer_ref(photo));
    g_autoptr(GstSample) sample = pull_reply(pipeline);
    std::printf("%s, radius %d: roughness %llu\n", path, radius, measure(sample, total));
  }
}

// Returns whether all the files were good.
bool run(std::span<char*> paths) {
  g_autoptr(GstContext) context = wrap_primary_context();
  unsigned long long* total = nullptr;
  check(cudaMalloc(&total, sizeof(*total)));
  const std::unique_ptr<void, cudaError_t (*)(void*)> free_total(total, cudaFree);

  const Pipeline pipeline = start_pipeline(context);
  bool all_good = true;
  for (const char* path : paths) {
    try {
      measure_photo(pipeline.get(), path, total);
    } catch (const BadFile& error) {
      std::fprintf(stderr, "%s: %s\n", path, error.what());
      all_good = false;
    }
  }

  g_autoptr(GstElement) median = gst_bin_get_by_name(GST_BIN(pipeline.get()), "median");
  g_autoptr(GstStructure) stats = nullptr;
  g_object_get(median, "stats", &stats, nullptr);
  gst_println("%" GST_PTR_FORMAT, stats);
  return all_good;
}

}  // namespace

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  try {
    if (argc < 2) throw std::runtime_error("usage: own-kernel PHOTO.jpg...");
    return run({argv + 1, argv + argc}) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
