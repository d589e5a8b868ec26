#include "plugin/runtime/context_search.hpp"

#include <algorithm>
#include <optional>

#include <map>
#include <mutex>

#include "cudaimage/types.hpp"
#include "plugin/gst/cuda_library.hpp"

namespace cudaimage::plugin {
namespace {

std::optional<Context> context_in(GstContext* context, int device_id) {
  GstCudaContext* cuda = nullptr;
  if (!context || !gst_structure_get(gst_context_get_structure(context), GST_CUDA_CONTEXT_TYPE,
                                     GST_TYPE_CUDA_CONTEXT, &cuda, nullptr)) {
    return std::nullopt;
  }
  const ObjectPtr<GstCudaContext> owner(cuda);
  const Context chosen = context_of(cuda);
  return device_id < 0 || chosen.device_number() == device_id ? std::optional(chosen) : std::nullopt;
}

std::optional<Context> given_context(GstElement* element, int device_id) {
  const MiniPtr<GstContext> context(gst_element_get_context(element, GST_CUDA_CONTEXT_TYPE));
  return context_in(context.get(), device_id);
}

std::optional<Context> neighbours_context(GstElement* element, int device_id) {
  struct Search {
    int device_id;
    std::optional<Context> found;
  } search{device_id, std::nullopt};
  gst_element_foreach_pad(
      element,
      [](GstElement*, GstPad* pad, gpointer data) -> gboolean {
        auto& state = *static_cast<Search*>(data);
        const QueryPtr query(gst_query_new_context(GST_CUDA_CONTEXT_TYPE));
        GstContext* context = nullptr;
        if (gst_pad_peer_query(pad, query.get())) gst_query_parse_context(query.get(), &context);
        state.found = context_in(context, state.device_id);
        return !state.found;
      },
      &search);
  return search.found;
}

// The process's one context on a device: each costs half a gigabyte.
Context shared_context(int device_id) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<int, GWeakRef>;  // GLib writes to the references until exit
  const std::lock_guard lock(mutex);
  GWeakRef& known = contexts[device_id];
  ObjectPtr<GstCudaContext> context(static_cast<GstCudaContext*>(g_weak_ref_get(&known)));
  if (!context) {
    context.reset(gst_cuda_context_new(device_id));
    if (!context) {
      throw NoDevice("cuCtxCreate failed on CUDA device " + std::to_string(device_id) +
                     ": it is out of memory or in exclusive use");
    }
    g_weak_ref_set(&known, context.get());
  }
  return context_of(context.get());
}

}  // namespace

Context context_of(GstCudaContext* context) {
  return Context(static_cast<CUctx_st*>(gst_cuda_context_get_handle(context)),
                 {gst_object_ref(context), UnrefObject{}});
}

Context find_cuda_context(GstElement* element, int device_id) {
  Context::require_cuda(device_id);
  if (!load_cuda_library()) throw NoDevice("GStreamer's CUDA library cannot load the NVIDIA driver");
  std::optional<Context> found = given_context(element, device_id);
  if (!found) found = neighbours_context(element, device_id);
  if (!found) {
    gst_element_post_message(element,
                             gst_message_new_need_context(GST_OBJECT(element), GST_CUDA_CONTEXT_TYPE));
    found = given_context(element, device_id);
  }
  const Context chosen = found ? *found : shared_context(std::max(device_id, 0));
  chosen.require_code();
  if (!found) {
    gst_element_post_message(
        element, gst_message_new_have_context(GST_OBJECT(element),
                                              gst_context_new_cuda_context(gst_context_of(chosen))));
  }
  return chosen;
}

}  // namespace cudaimage::plugin
