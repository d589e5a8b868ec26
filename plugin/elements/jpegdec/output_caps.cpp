#include "plugin/elements/jpegdec/output_caps.hpp"

#include "plugin/gst/caps_fields.hpp"
#include "plugin/gst/color_matrix.hpp"
#include "plugin/gst/cuda_library.hpp"
#include "plugin/gst/memory_caps.hpp"
#include "plugin/gst/raw_caps.hpp"
#include "plugin/gst/raw_format.hpp"

namespace cudaimage::plugin {
namespace {

// JPEG names no transfer or primaries.
std::string colorimetry_for(ColorModel model, const Colorimetry& colorimetry) {
  if (model == ColorModel::Rgb) return GST_VIDEO_COLORIMETRY_SRGB;
  return (colorimetry.full_range ? "1:" : "2:") + std::to_string(matrix_to_gst(colorimetry.matrix)) + ":0:0";
}

void copy_from_container(GstStructure* structure, GstCaps* input_caps) {
  if (!input_caps) return;
  const GstStructure* input = gst_caps_get_structure(input_caps, 0);
  for (const char* name : {"framerate", "multiview-mode", "multiview-flags"}) {
    if (const GValue* value = field(input, name)) gst_structure_set_value(structure, name, value);
  }
}

CapsPtr offer(Format format, const FrameShape& shape, GstCaps* input_caps) {
  const FormatInfo& info = format_info(format);
  // Woven fields are still a whole picture to a consumer that takes only progressive frames.
  const std::string modes = std::string("video/x-raw,interlace-mode={") +
                            gst_video_interlace_mode_to_string(shape.interlacing) + ",progressive}";
  const CapsPtr caps(
      gst_caps_from_string(is_interlaced(shape) ? modes.c_str() : "video/x-raw,interlace-mode=progressive"));
  GstStructure* structure = gst_caps_get_structure(caps.get(), 0);
  gst_structure_set(structure, "format", G_TYPE_STRING, info.name,  //
                    "pixel-aspect-ratio", GST_TYPE_FRACTION, shape.pixel_aspect_width,
                    shape.pixel_aspect_height,                                                             //
                    "colorimetry", G_TYPE_STRING, colorimetry_for(info.model, shape.colorimetry).c_str(),  //
                    "framerate", GST_TYPE_FRACTION_RANGE, 0, 1, G_MAXINT, 1, nullptr);
  if (info.model == ColorModel::Yuv)
    gst_structure_set(structure, "chroma-site", G_TYPE_STRING, "jpeg", nullptr);
  copy_from_container(structure, input_caps);
  return cuda_memory_supports(format) ? in_either_memory(caps.get()) : share(caps.get());
}

std::span<const Format> output_formats(Format natural) {
  return format_info(natural).depth.is_deep() ? std::span<const Format>(kDecoderFormats) : kOutputFormats;
}

bool is_grey(GstCaps* caps, guint index) {
  const char* format = string_field(gst_caps_get_structure(caps, index), "format");
  return format && g_str_has_prefix(format, "GRAY");
}

bool allows(const GstStructure* structure, const char* name, int length) {
  const GValue* allowed = field(structure, name);
  GValue wanted = G_VALUE_INIT;
  g_value_set_int(g_value_init(&wanted, G_TYPE_INT), length);
  return !allowed || gst_value_intersect(nullptr, allowed, &wanted);
}

void set_size(GstCaps* caps, const FrameShape& shape) {
  set_field(gst_caps_get_structure(caps, 0), "width", shape.width);
  set_field(gst_caps_get_structure(caps, 0), "height", shape.height);
}

bool restricts_a_camera(const GValue* value) {
  constexpr int kBeyondAnySensor = 16384;
  if (GST_VALUE_HOLDS_INT_RANGE(value)) return gst_value_get_int_range_max(value) < kBeyondAnySensor;
  if (!GST_VALUE_HOLDS_FRACTION_RANGE(value)) return true;
  return gst_value_get_fraction_numerator(gst_value_get_fraction_range_max(value)) < kBeyondAnySensor;
}

}  // namespace

// A caps filter that gives a bare file its rate cannot fix a range of sizes. So ranges that restrict nothing
// are left out, and others are only preferred.
CapsPtr input_caps_for(GstVideoDecoder* decoder, bool keeps_size, bool keeps_rate, GstCaps* filter) {
  const CapsPtr proxied(keeps_size ? gst_video_decoder_proxy_getcaps(decoder, nullptr, nullptr)
                                   : gst_pad_get_pad_template_caps(decoder->sinkpad));
  CapsPtr caps(gst_caps_new_empty());
  for (guint index = 0; index < gst_caps_get_size(proxied.get()); ++index) {
    GstStructure* structure = gst_structure_new_empty("image/jpeg");
    for (const char* name : {"width", "height", "framerate", "pixel-aspect-ratio"}) {
      const GValue* value = field(gst_caps_get_structure(proxied.get(), index), name);
      if (value && restricts_a_camera(value)) gst_structure_set_value(structure, name, value);
    }
    if (!keeps_rate) remove_field(structure, "framerate");
    caps.reset(gst_caps_merge_structure(caps.release(), structure));
  }
  for (guint index = 0, count = gst_caps_get_size(caps.get()); index < count; ++index) {
    GstStructure* looser = gst_structure_copy(gst_caps_get_structure(caps.get(), index));
    for (const char* name : {"width", "height"}) {
      if (!int_field(looser, name)) remove_field(looser, name);
    }
    caps.reset(gst_caps_merge_structure(caps.release(), looser));
  }
  if (filter) caps.reset(gst_caps_intersect_full(filter, caps.get(), GST_CAPS_INTERSECT_FIRST));
  return caps;
}

CapsPtr in_any_output_format(GstCaps* current, bool on_gpu) {
  CapsPtr caps(gst_caps_copy(current));
  for (const Format format : output_formats(RawFormat::from_caps(current).layout.format)) {
    const CapsPtr other(gst_caps_copy(in_system_memory(current).get()));
    GstStructure* structure = gst_caps_get_structure(other.get(), 0);
    gst_structure_set(structure, "format", G_TYPE_STRING, format_info(format).name, nullptr);
    gst_structure_remove_fields(structure, "colorimetry", "chroma-site", "pixel-aspect-ratio",
                                "interlace-mode", "field-order", nullptr);
    const bool either = on_gpu && cuda_memory_supports(format);
    gst_caps_append(caps.get(), (either ? in_either_memory(other.get()) : share(other.get())).release());
  }
  return caps;
}

CapsPtr container_fields(GstCaps* input_caps) {
  CapsPtr fields(gst_caps_new_empty_simple("image/jpeg"));
  copy_from_container(gst_caps_get_structure(fields.get(), 0), input_caps);
  return fields;
}

CapsPtr output_candidates(Downstream& downstream, const FrameShape& shape, GstCaps* container, bool on_gpu) {
  CapsPtr offered(gst_caps_new_empty());
  for (const Format format : formats_by_merit(shape.natural_format, output_formats(shape.natural_format))) {
    gst_caps_append(offered.get(), offer(format, shape, container).release());
  }
  // Downstream's order of structures comes first, so that a format asked for behind a converter reaches us.
  // Within a structure, ours does.
  const CapsPtr taken(gst_pad_peer_query_caps(downstream.pad(), nullptr));
  CapsPtr possible = intersection(taken.get(), offered.get());
  possible = downstream.order_by_memory(possible.get(), on_gpu);
  // The file's own format counts for more than CUDAMemory.
  if (!cuda_memory_supports(shape.natural_format)) possible = with_memory_first(possible.get(), false);
  if (format_info(shape.natural_format).model == ColorModel::Grey) return possible;

  CapsPtr colour(gst_caps_new_empty()), grey(gst_caps_new_empty());
  for (guint index = 0; index < gst_caps_get_size(possible.get()); ++index)
    gst_caps_append((is_grey(possible.get(), index) ? grey : colour).get(),
                    gst_caps_copy_nth(possible.get(), index));
  gst_caps_append(colour.get(), grey.release());
  return colour;
}

CapsPtr first_of_size(GstCaps* candidates, const FrameShape& shape) {
  for (guint index = 0; index < gst_caps_get_size(candidates); ++index) {
    const GstStructure* candidate = gst_caps_get_structure(candidates, index);
    if (!allows(candidate, "width", shape.width) || !allows(candidate, "height", shape.height)) continue;
    CapsPtr caps(gst_caps_copy_nth(candidates, index));
    set_size(caps.get(), shape);
    GstStructure* structure = gst_caps_get_structure(caps.get(), 0);
    fixate_field(structure, "interlace-mode", gst_video_interlace_mode_to_string(shape.interlacing));
    if (shape.field_order != GST_VIDEO_FIELD_ORDER_UNKNOWN && !field(structure, "field-order") &&
        g_strcmp0(string_field(structure, "interlace-mode"), "interleaved") == 0) {
      gst_structure_set(structure, "field-order", G_TYPE_STRING,
                        gst_video_field_order_to_string(shape.field_order), nullptr);
    }
    fixate_field(structure, "framerate", Fraction{0, 1});
    return CapsPtr(gst_caps_fixate(caps.release()));
  }
  return nullptr;
}

std::string why_no_output_caps(GstPad* source_pad, const FrameShape& shape, GstCaps* input_caps) {
  const CapsPtr natural = in_system_memory(offer(shape.natural_format, shape, input_caps).get());
  set_size(natural.get(), shape);
  return "The decoder can change only the format. " +
         describe_mismatch(natural.get(), CapsPtr(gst_pad_peer_query_caps(source_pad, nullptr)).get());
}

}  // namespace cudaimage::plugin
