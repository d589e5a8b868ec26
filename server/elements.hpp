// Making and asking GStreamer's elements. A description holds only numbers and fixed words: the operator's
// text is set as properties, where it is no syntax.
#pragma once

#include "server/common.hpp"
#include "server/settings.hpp"

namespace cudaimage::server {

using SharedSample = std::shared_ptr<GstSample>;

// Throws std::runtime_error.
ObjectPtr<GstElement> make_elements(const std::string& description);

bool is_installed(const std::string& element);

// The bin keeps it alive. Null if there is none.
GstElement* child_of(GstElement* bin, const char* name);

// An element keeps its pads alive.
GstPad* pad_of(GstElement* element, const char* name);

// Calls self->*kMethod(info) for what passes the pad. The pad's pipeline must stop before `self` goes.
template <auto kMethod, class Self>
void add_probe(GstPad* pad, GstPadProbeType type, Self* self) {
  const GstPadProbeCallback call = [](GstPad*, GstPadProbeInfo* info, gpointer own) {
    return (static_cast<Self*>(own)->*kMethod)(info);
  };
  gst_pad_add_probe(pad, type, call, self, nullptr);
}

// "cuda" or "cpu", of one of our elements that has started.
std::string backend_of(GstElement* element);

std::string unless_zero(const char* property, int value);
std::string on_gpu(int gpu);  // the property for one of our elements

// The cudadownscale that crops and turns a camera's frames, and fits them into a box.
std::string scaler_of(const CameraSettings& camera, int gpu, int width, int height);

// nvcodec's name for a codec's "dec" or "enc" on a GPU.
std::string nvcodec_element(const std::string& codec, const char* kind, int gpu);

// A new CUDA context is slow to make, so each GPU's stays while all its cameras are away.
void keep_cuda_context(GstElement* pipeline, int gpu);
void give_cuda_context(GstElement* element, int gpu);

// The same pixels, without their times.
plugin::MiniPtr<GstSample> untimed(GstSample* frame);

}  // namespace cudaimage::server
