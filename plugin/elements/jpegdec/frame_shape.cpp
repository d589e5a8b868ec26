#include "plugin/elements/jpegdec/frame_shape.hpp"

#include <utility>

#include "plugin/gst/caps_fields.hpp"

namespace cudaimage::plugin {
namespace {

// With the other modes a buffer is one field, which is a picture like any other.
void read_interlacing(const GstStructure* input, FrameShape& shape) {
  const char* mode = string_field(input, "interlace-mode");
  const char* order = string_field(input, "field-order");
  if (g_strcmp0(mode, "interleaved") != 0 && g_strcmp0(mode, "mixed") != 0) return;
  shape.interlacing = gst_video_interlace_mode_from_string(mode);
  if (order) shape.field_order = gst_video_field_order_from_string(order);
}

}  // namespace

FrameShape shape_of(const CodedFrame& coded, Orientation turn, GstCaps* input_caps) {
  const jpeg::Header& header = coded.pictures[0].header;
  FrameShape shape{header.width, header.height, header.default_format(turn),
                   header.to_srgb ? Colorimetry{} : header.colorimetry};
  if (input_caps) read_interlacing(gst_caps_get_structure(input_caps, 0), shape);
  if (coded.pictures.size() == 2) {
    shape.interlacing = GST_VIDEO_INTERLACE_MODE_INTERLEAVED;
    shape.height = coded.woven_height;
  } else {
    shape.pixel_aspect_width = header.metadata.pixel_aspect_width;
    shape.pixel_aspect_height = header.metadata.pixel_aspect_height;
  }
  if (const auto stated = input_caps
                              ? fraction_field(gst_caps_get_structure(input_caps, 0), "pixel-aspect-ratio")
                              : std::nullopt) {
    shape.pixel_aspect_width = stated->numerator;
    shape.pixel_aspect_height = stated->denominator;
  }
  if (swaps_sides(turn)) {
    std::swap(shape.width, shape.height);
    std::swap(shape.pixel_aspect_width, shape.pixel_aspect_height);
  }
  return shape;
}

}  // namespace cudaimage::plugin
