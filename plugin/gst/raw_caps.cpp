#include "plugin/gst/raw_caps.hpp"

#include <algorithm>

#include "plugin/gst/caps_fields.hpp"
#include "plugin/gst/cuda_library.hpp"

namespace cudaimage::plugin {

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

std::vector<Format> formats_by_merit(Format natural, std::span<const Format> possible) {
  const auto chroma_shift = [](const FormatInfo& info) {
    return info.components[1].shift_x + info.components[1].shift_y;
  };
  const FormatInfo& own = format_info(natural);
  const int own_shift = own.model == ColorModel::Grey ? 2 : chroma_shift(own);
  std::vector<Format> formats(possible.begin(), possible.end());
  std::ranges::stable_sort(formats, {}, [&](Format format) {
    const FormatInfo& info = format_info(format);
    const int lost = chroma_shift(info) - own_shift;
    const int lost_bits = own.depth.bits - info.depth.bits;
    return std::tuple(format != natural, !own.depth.is_deep() && info.depth.is_deep(),
                      (info.model == ColorModel::Grey) != (own.model == ColorModel::Grey), lost_bits > 0,
                      (info.model == ColorModel::Rgb) != (own.model == ColorModel::Rgb), lost > 0,
                      std::abs(lost), std::abs(lost_bits), own.has_alpha && !info.has_alpha);
  });
  return formats;
}

CapsPtr intersection(GstCaps* caps, GstCaps* other) {
  return CapsPtr(gst_caps_intersect_full(caps, other, GST_CAPS_INTERSECT_FIRST));
}

CapsPtr without_fields(GstCaps* caps, std::initializer_list<const char*> fields) {
  CapsPtr result(gst_caps_copy(caps));
  for (guint index = 0; index < gst_caps_get_size(result.get()); ++index) {
    for (const char* name : fields) remove_field(gst_caps_get_structure(result.get(), index), name);
  }
  return result;
}

CapsPtr fixate_like_input(GstCaps* input, CapsPtr candidates) {
  CapsPtr output(gst_caps_make_writable(gst_caps_truncate(candidates.release())));
  GstStructure* structure = gst_caps_get_structure(output.get(), 0);
  GstVideoInfo info;
  if (gst_structure_has_name(structure, "video/x-raw") && read_video_info(input, info)) {
    const std::string colorimetry = take_string(gst_video_colorimetry_to_string(&info.colorimetry));
    if (!fixate_field(structure, "colorimetry", colorimetry.c_str()) && !colorimetry.empty())
      set_field(structure, "colorimetry", colorimetry.c_str());
    fixate_field(structure, "interlace-mode", gst_video_interlace_mode_to_string(info.interlace_mode));
    fixate_field(structure, "pixel-aspect-ratio", Fraction{info.par_n, info.par_d});
  }
  return CapsPtr(gst_caps_fixate(output.release()));
}

std::string describe_mismatch(GstCaps* ours, GstCaps* downstream) {
  return "It has " + to_string(ours) + ", but downstream takes only " + to_string(downstream);
}

}  // namespace cudaimage::plugin
