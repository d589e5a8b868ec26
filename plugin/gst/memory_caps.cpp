#include "plugin/gst/memory_caps.hpp"

#include "plugin/gst/caps_fields.hpp"
#include "plugin/gst/cuda_library.hpp"

namespace cudaimage::plugin {
namespace {

bool is_cuda_memory(GstCaps* caps, guint index) {
  const GstCapsFeatures* features = gst_caps_get_features(caps, index);
  return !gst_caps_features_is_any(features) && has_feature(features, GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY);
}

void merge(CapsPtr& caps, const GstStructure* structure, bool cuda_memory) {
  GstCapsFeatures* features =
      cuda_memory ? gst_caps_features_from_string(GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY) : nullptr;
  caps.reset(gst_caps_merge_structure_full(caps.release(), gst_structure_copy(structure), features));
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

}  // namespace

bool names_cuda_memory(GstCaps* caps) {
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    if (is_cuda_memory(caps, index)) return true;
  }
  return false;
}

// CUDAMemory has fewer formats. Its structure must not turn into a preference for those.
CapsPtr in_system_memory(GstCaps* caps) {
  if (gst_caps_get_size(caps) < 2) return in_memories(caps, {false});
  const CapsPtr plain = part_in_memory(caps, false);
  CapsPtr result(gst_caps_new_empty());
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    const GstStructure* structure = gst_caps_get_structure(caps, index);
    if (!is_cuda_memory(caps, index) || !gst_caps_is_subset_structure(plain.get(), structure))
      merge(result, structure, false);
  }
  return result;
}

CapsPtr in_either_memory(GstCaps* caps) { return in_memories(caps, {true, false}); }

CapsPtr in_any_memory(GstCaps* caps) {
  CapsPtr copy(gst_caps_copy(caps));
  gst_caps_set_features_simple(copy.get(), gst_caps_features_new_any());
  return copy;
}

CapsPtr part_in_memory(GstCaps* caps, bool cuda_memory) {
  CapsPtr part(gst_caps_new_empty());
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    if (is_cuda_memory(caps, index) == cuda_memory)
      merge(part, gst_caps_get_structure(caps, index), cuda_memory);
  }
  return part;
}

CapsPtr with_memory_first(GstCaps* candidates, bool cuda_memory) {
  return CapsPtr(gst_caps_merge(part_in_memory(candidates, cuda_memory).release(),
                                part_in_memory(candidates, !cuda_memory).release()));
}

CapsPtr answer_caps(GstCaps* caps, GstCaps* filter, bool on_gpu) {
  CapsPtr allowed =
      filter ? CapsPtr(gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST)) : share(caps);
  if (!names_cuda_memory(allowed.get())) return allowed;
  return with_memory_first(allowed.get(), on_gpu);
}

}  // namespace cudaimage::plugin
