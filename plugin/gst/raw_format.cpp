#include "plugin/gst/raw_format.hpp"

#include <algorithm>

#include "plugin/gst/caps_fields.hpp"
#include "plugin/gst/color_matrix.hpp"
#include "plugin/gst/cuda_library.hpp"
#include "plugin/gst/negotiation_error.hpp"

namespace cudaimage::plugin {
namespace {

Colorimetry colorimetry_of(const GstVideoInfo& info) {
  const GstVideoColorRange range = info.colorimetry.range;
  const bool yuv = GST_VIDEO_INFO_IS_YUV(&info);
  return {yuv ? matrix_from_gst(info.colorimetry.matrix) : ColorMatrix::Bt601,
          range == GST_VIDEO_COLOR_RANGE_UNKNOWN ? !yuv : range == GST_VIDEO_COLOR_RANGE_0_255,
          yuv && (info.chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0,
          yuv && (info.chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0};
}

GstVideoInterlaceMode interlace_mode_of(const GstStructure* structure) {
  const char* name = string_field(structure, "interlace-mode");
  return name ? gst_video_interlace_mode_from_string(name) : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
}

void set_planes(ImageLayout& layout, const gsize* offsets, const gint* strides) {
  for (int plane = 0; plane < format_info(layout.format).plane_count; ++plane) {
    layout.offsets[plane] = offsets[plane];
    layout.strides[plane] = strides[plane];
  }
}

}  // namespace

RawFormat RawFormat::from_caps(const GstCaps* caps) {
  const GstStructure* structure = gst_caps_get_structure(caps, 0);
  const char* name = string_field(structure, "format");
  const std::optional<Format> format = format_from_name(name ? name : "");
  const int width = int_field(structure, "width").value_or(0),
            height = int_field(structure, "height").value_or(0);
  const GstVideoInterlaceMode mode = interlace_mode_of(structure);
  if (mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE) {
    throw NegotiationError(
        "Fields in buffers of their own (interlace-mode=alternate) are not taken: put deinterlace first. The "
        "caps are " +
        to_string(caps));
  }
  GstVideoInfo info;
  if (!format || width < 1 || height < 1 || (format != Format::F32LE && !read_video_info(caps, info))) {
    throw NegotiationError("These caps are incomplete, or their frames too large: " + to_string(caps));
  }
  if (format == Format::F32LE)
    return {ImageLayout::aligned(*format, width, height, sizeof(float)), {}, false, mode};

  RawFormat raw{{*format, width, height}, colorimetry_of(info), false, mode};
  set_planes(raw.layout, info.offset, info.stride);
  raw.layout.size = info.size;
  raw.layout.spare_chroma_row = GST_VIDEO_INFO_IS_INTERLACED(&info) &&
                                format_info(*format).components[1].shift_y > 0 && height % 4 == 2;
  raw.cuda_memory = has_feature(gst_caps_get_features(caps, 0), GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY);
  return raw;
}

ImageLayout RawFormat::layout_of(GstBuffer* buffer) const {
  ImageLayout actual = layout;
  if (const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer)) {
    actual.width = std::max(actual.width, static_cast<int>(meta->width));
    actual.height = std::max(actual.height, static_cast<int>(meta->height));
    set_planes(actual, meta->offset, meta->stride);
    actual.size = gst_buffer_get_size(buffer);
  }
  return actual;
}

bool RawFormat::is_interlaced(GstBuffer* buffer) const {
  if (interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED)
    return GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);
  return interlace_mode != GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
}

}  // namespace cudaimage::plugin
