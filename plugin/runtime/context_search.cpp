#include "plugin/runtime/context_search.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "cudaimage/types.hpp"
#include "plugin/gst/cuda_library.hpp"

namespace cudaimage::plugin {
namespace {

struct Search {
  GstElement* element;
  int device_id;
  GstCudaContext* found = nullptr;  // a reference

  bool takes(GstContext* offer) { return gst_cuda_handle_set_context(element, offer, device_id, &found); }
  bool takes_given() {
    return takes(MiniPtr<GstContext>(gst_element_get_context(element, GST_CUDA_CONTEXT_TYPE)).get());
  }
};

gboolean ask_neighbour(GstElement*, GstPad* pad, gpointer search) {
  const QueryPtr query(gst_query_new_context(GST_CUDA_CONTEXT_TYPE));
  GstContext* offer = nullptr;
  if (gst_pad_peer_query(pad, query.get())) gst_query_parse_context(query.get(), &offer);
  return !static_cast<Search*>(search)->takes(offer);
}

// The process's one context on a device: each costs half a gigabyte. gst_cuda_ensure_element_context would
// make one for each pipeline.
ObjectPtr<GstCudaContext> shared_context(int device_id) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<int, GWeakRef>;  // GLib writes to the references until exit
  const std::lock_guard lock(mutex);
  GWeakRef& known = contexts[device_id];
  ObjectPtr<GstCudaContext> context(static_cast<GstCudaContext*>(g_weak_ref_get(&known)));
  if (!context) context.reset(gst_cuda_context_new(device_id));
  if (!context) {
    throw NoDevice("cuCtxCreate failed on CUDA device " + std::to_string(device_id) +
                   ": it is out of memory or in exclusive use");
  }
  g_weak_ref_set(&known, context.get());
  return context;
}

}  // namespace

Context context_of(GstCudaContext* context) {
  return Context(static_cast<CUctx_st*>(gst_cuda_context_get_handle(context)),
                 {gst_object_ref(context), UnrefObject{}});
}

Context find_cuda_context(GstElement* element, int device_id) {
  Context::require_cuda(device_id);
  if (!load_cuda_library()) throw NoDevice("GStreamer's CUDA library cannot load the NVIDIA driver");
  Search search{element, device_id};
  GstObject* self = GST_OBJECT(element);
  if (!search.takes_given()) gst_element_foreach_pad(element, ask_neighbour, &search);
  if (!search.found)
    gst_element_post_message(element, gst_message_new_need_context(self, GST_CUDA_CONTEXT_TYPE));
  const bool is_found = search.found || search.takes_given();
  const auto owner =
      is_found ? ObjectPtr<GstCudaContext>(search.found) : shared_context(std::max(device_id, 0));
  const Context chosen = context_of(owner.get());
  chosen.require_code();
  if (!is_found)
    gst_element_post_message(element,
                             gst_message_new_have_context(self, gst_context_new_cuda_context(owner.get())));
  return chosen;
}

}  // namespace cudaimage::plugin
