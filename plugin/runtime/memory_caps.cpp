#include "plugin/runtime/memory_caps.hpp"

#include "plugin/base/element.hpp"
#include "plugin/gst/cuda_library.hpp"

namespace cudaimage::plugin {
namespace {

constexpr const char* kDeviceFramesQuery = "cudaimage-device-frames";

bool is_cuda_memory(GstCaps* caps, guint index) {
  const GstCapsFeatures* features = gst_caps_get_features(caps, index);
  return !gst_caps_features_is_any(features) &&
         gst_caps_features_contains(features, GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY);
}

void merge(CapsPtr& caps, const GstStructure* structure, bool cuda_memory) {
  GstCapsFeatures* features =
      cuda_memory ? gst_caps_features_from_string(GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY) : nullptr;
  caps.reset(gst_caps_merge_structure_full(caps.release(), gst_structure_copy(structure), features));
}

// Whether a branch ends in a sink such as filesink, which would take pitched CUDAMemory for plain bytes.
// A caps query cannot tell, since a tee intersects its branches.
bool reaches_sink_for_anything(GstPad* source_pad) {
  const ObjectPtr<GstPad> peer(gst_pad_get_peer(source_pad));
  if (!peer) return false;
  if (!GST_IS_PROXY_PAD(peer.get()) &&
      !gst_caps_is_any(CapsPtr(gst_pad_get_pad_template_caps(peer.get())).get())) {
    return false;
  }
  const ObjectPtr<GstElement> element(gst_pad_get_parent_element(peer.get()));
  if (element && !GST_IS_BIN(element.get()) && GST_OBJECT_FLAG_IS_SET(element.get(), GST_ELEMENT_FLAG_SINK)) {
    return !names_cuda_memory(CapsPtr(gst_pad_query_caps(peer.get(), nullptr)).get());
  }
  return gst_pad_forward(
      peer.get(), [](GstPad* next, gpointer) -> gboolean { return reaches_sink_for_anything(next); },
      nullptr);
}

CapsPtr in_memories(GstCaps* caps, std::initializer_list<bool> cuda_memories) {
  if (gst_caps_is_any(caps)) return share(caps);
  CapsPtr result(gst_caps_new_empty());
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    for (const bool cuda_memory : cuda_memories)
      merge(result, gst_caps_get_structure(caps, index), cuda_memory);
  }
  return result;
}

CapsPtr part_in_memory(GstCaps* caps, bool cuda_memory) {
  CapsPtr part(gst_caps_new_empty());
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    if (is_cuda_memory(caps, index) == cuda_memory)
      merge(part, gst_caps_get_structure(caps, index), cuda_memory);
  }
  return part;
}

}  // namespace

bool names_cuda_memory(GstCaps* caps) {
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    if (is_cuda_memory(caps, index)) return true;
  }
  return false;
}

CapsPtr in_system_memory(GstCaps* caps) { return in_memories(caps, {false}); }

CapsPtr in_either_memory(GstCaps* caps) { return in_memories(caps, {true, false}); }

CapsPtr with_memory_first(GstCaps* candidates, bool cuda_memory) {
  return CapsPtr(gst_caps_merge(part_in_memory(candidates, cuda_memory).release(),
                                part_in_memory(candidates, !cuda_memory).release()));
}

CapsPtr answer_caps(const Element& element, GstCaps* caps, GstCaps* filter) {
  CapsPtr allowed =
      filter ? CapsPtr(gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST)) : share(caps);
  if (!names_cuda_memory(allowed.get())) return allowed;
  return with_memory_first(allowed.get(), element.may_use_cuda());
}

CapsPtr order_by_memory(const Element& element, GstPad* source_pad, GstCaps* candidates) {
  if (!names_cuda_memory(candidates)) return share(candidates);
  if (!element.may_use_cuda()) {
    CapsPtr usable = part_in_memory(candidates, false);
    if (!gst_caps_is_empty(usable.get())) return usable;
    throw NegotiationError("The CPU backend has no CUDAMemory, but downstream takes only " +
                           to_string(candidates));
  }
  const bool cuda_memory = !device_frames_wanted(source_pad) &&
                           names_cuda_memory(CapsPtr(gst_pad_peer_query_caps(source_pad, nullptr)).get()) &&
                           !reaches_sink_for_anything(source_pad);
  return with_memory_first(candidates, cuda_memory);
}

bool device_frames_wanted(GstPad* source_pad) {
  const QueryPtr query(gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(kDeviceFramesQuery)));
  gboolean wanted = FALSE;
  return gst_pad_peer_query(source_pad, query.get()) &&
         gst_structure_get_boolean(gst_query_get_structure(query.get()), "wanted", &wanted) && wanted;
}

bool answer_device_frames_query(GstPad* pad, GstQuery* query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_CUSTOM || !GST_PAD_IS_SINK(pad)) return false;
  const GstStructure* question = gst_query_get_structure(query);
  if (!question || !gst_structure_has_name(question, kDeviceFramesQuery)) return false;
  // The decoder says no: the query has come to it through someone else's encoder.
  const CapsPtr accepted(gst_pad_get_pad_template_caps(pad));
  const gboolean raw = !gst_structure_has_name(gst_caps_get_structure(accepted.get(), 0), "image/jpeg");
  gst_structure_set(gst_query_writable_structure(query), "wanted", G_TYPE_BOOLEAN, raw, nullptr);
  return true;
}

}  // namespace cudaimage::plugin
