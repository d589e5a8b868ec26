#include "plugin/frames/raw_caps.hpp"

#include <algorithm>

#include "plugin/common/element.hpp"
#include "plugin/common/gst_cuda.hpp"

namespace cudaimage::plugin {
namespace {

constexpr const char* kDeviceFramesQuery = "cudaimage-device-frames";

bool is_cuda_memory(GstCaps* caps, guint index) {
  const GstCapsFeatures* features = gst_caps_get_features(caps, index);
  return !gst_caps_features_is_any(features) &&
         gst_caps_features_contains(features, GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY);
}

bool names_cuda_memory(GstCaps* caps) {
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    if (is_cuda_memory(caps, index)) return true;
  }
  return false;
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

}  // namespace

CapsPtr raw_template_caps(std::span<const Format> formats) {
  std::string in_system, in_cuda;
  for (const Format format : formats) {
    const std::string name = format_info(format).name;
    in_system += (in_system.empty() ? "" : ",") + name;
    if (cuda_memory_supports(format)) in_cuda += (in_cuda.empty() ? "" : ",") + name;
  }
  const std::string rest =
      "},width=" GST_VIDEO_SIZE_RANGE ",height=" GST_VIDEO_SIZE_RANGE ",framerate=" GST_VIDEO_FPS_RANGE;
  std::string text = "video/x-raw,format={" + in_system + rest;
  if (!in_cuda.empty())
    text += ";video/x-raw(" GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY "),format={" + in_cuda + rest;
  CapsPtr caps(gst_caps_from_string(text.c_str()));
  GST_MINI_OBJECT_FLAG_SET(caps.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  return caps;
}

std::vector<Format> formats_by_merit(Format natural) {
  const auto chroma_shift = [](const FormatInfo& info) {
    return info.components[1].shift_x + info.components[1].shift_y;
  };
  const FormatInfo& own = format_info(natural);
  const int own_shift = own.model == ColorModel::Grey ? 2 : chroma_shift(own);
  std::vector<Format> formats(kOutputFormats.begin(), kOutputFormats.end());
  std::ranges::stable_sort(formats, {}, [&](Format format) {
    const FormatInfo& info = format_info(format);
    const int lost = chroma_shift(info) - own_shift;
    return std::tuple(format != natural, (info.model == ColorModel::Grey) != (own.model == ColorModel::Grey),
                      (info.model == ColorModel::Rgb) != (own.model == ColorModel::Rgb), lost > 0,
                      std::abs(lost), own.has_alpha && !info.has_alpha);
  });
  return formats;
}

CapsPtr in_system_memory(GstCaps* caps) { return in_either_memory(caps, false); }

CapsPtr in_either_memory(GstCaps* caps, bool with_cuda) {
  if (gst_caps_is_any(caps)) return share(caps);
  CapsPtr result(gst_caps_new_empty());
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    const GstStructure* structure = gst_caps_get_structure(caps, index);
    // CUDAMemory goes first, so that a producer that has both keeps its frames on the device.
    if (with_cuda) merge(result, structure, true);
    merge(result, structure, false);
  }
  return result;
}

CapsPtr with_memory_first(GstCaps* candidates, bool cuda_memory) {
  CapsPtr ordered(gst_caps_new_empty());
  for (const bool cuda : {cuda_memory, !cuda_memory}) {
    for (guint index = 0; index < gst_caps_get_size(candidates); ++index) {
      if (is_cuda_memory(candidates, index) == cuda)
        merge(ordered, gst_caps_get_structure(candidates, index), cuda);
    }
  }
  return ordered;
}

CapsPtr narrow_to_filter(GstCaps* caps, GstCaps* filter) {
  CapsPtr allowed(gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST));
  return names_cuda_memory(allowed.get()) ? with_memory_first(allowed.get(), true) : std::move(allowed);
}

CapsPtr order_by_memory(GstPad* source_pad, GstCaps* candidates) {
  const bool cuda_memory = names_cuda_memory(candidates) && !device_frames_wanted(source_pad) &&
                           names_cuda_memory(CapsPtr(gst_pad_peer_query_caps(source_pad, nullptr)).get()) &&
                           !reaches_sink_for_anything(source_pad);
  return with_memory_first(candidates, cuda_memory);
}

CapsPtr fixate_like_input(GstCaps* input, CapsPtr candidates) {
  CapsPtr output(gst_caps_make_writable(gst_caps_truncate(candidates.release())));
  GstStructure* structure = gst_caps_get_structure(output.get(), 0);
  GstVideoInfo info;
  if (gst_structure_has_name(structure, "video/x-raw") && gst_video_info_from_caps(&info, input)) {
    const std::string colorimetry = take_string(gst_video_colorimetry_to_string(&info.colorimetry));
    if (gst_structure_has_field(structure, "colorimetry")) {
      gst_structure_fixate_field_string(structure, "colorimetry", colorimetry.c_str());
    } else if (!colorimetry.empty()) {
      gst_structure_set(structure, "colorimetry", G_TYPE_STRING, colorimetry.c_str(), nullptr);
    }
    if (gst_structure_has_field(structure, "interlace-mode")) {
      gst_structure_fixate_field_string(structure, "interlace-mode",
                                        gst_video_interlace_mode_to_string(info.interlace_mode));
    }
    if (gst_structure_has_field(structure, "pixel-aspect-ratio")) {
      gst_structure_fixate_field_nearest_fraction(structure, "pixel-aspect-ratio", info.par_n, info.par_d);
    }
  }
  return CapsPtr(gst_caps_fixate(output.release()));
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

std::string describe_mismatch(const Element& element, GstCaps* ours, GstCaps* downstream) {
  std::string text = "It has " + to_string(ours) + ", but downstream takes only " + to_string(downstream);
  if (!element.may_use_cuda() && names_cuda_memory(downstream)) text += ". The CPU backend has no CUDAMemory";
  return text;
}

}  // namespace cudaimage::plugin
