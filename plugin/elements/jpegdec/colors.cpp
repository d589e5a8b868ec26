#include "plugin/elements/jpegdec/colors.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <utility>

#include "plugin/gst/color_matrix.hpp"

namespace cudaimage::plugin {

void Colors::reset() {
  stated_full_range_.reset();
  stated_matrix_.reset();
  told_of_caps_ = false;
  profiles_.clear();
}

// An RGB matrix is that of the video before some encoder, which says nothing of the file's planes.
void Colors::take_caps(GstCaps* caps) {
  stated_full_range_.reset();
  stated_matrix_.reset();
  const char* name = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
  GstVideoColorimetry stated{};
  if (!name || !gst_video_colorimetry_from_string(&stated, name) ||
      stated.matrix == GST_VIDEO_COLOR_MATRIX_RGB)
    return;
  stated_name_ = name;
  if (stated.range != GST_VIDEO_COLOR_RANGE_UNKNOWN)
    stated_full_range_ = stated.range == GST_VIDEO_COLOR_RANGE_0_255;
  if (stated.matrix != GST_VIDEO_COLOR_MATRIX_UNKNOWN) stated_matrix_ = matrix_from_gst(stated.matrix);
}

void Colors::follow_caps(jpeg::Header& header, bool trust_caps) {
  if (!has_luma(header.color_space)) return;
  Colorimetry stated = header.colorimetry;
  // The file's own word on its range goes first.
  if (stated.full_range) stated.full_range = stated_full_range_.value_or(true);
  if (header.color_space != jpeg::ColorSpace::Grey) stated.matrix = stated_matrix_.value_or(stated.matrix);
  if (trust_caps) header.colorimetry = stated;
  if (stated == header.colorimetry || std::exchange(told_of_caps_, true)) return;
  decoder_.reporter().warn(
      GST_STREAM_ERROR_FORMAT,
      "The caps say colorimetry " + stated_name_ +
          ", but the frames are read as JFIF, which is full-range BT.601. If the caps are "
          "right, set trust-colorimetry=true");
}

void Colors::settle(jpeg::Header& header, bool trust_caps, bool to_srgb) {
  follow_caps(header, trust_caps);
  if (const std::string fault = profiles_.settle(header, to_srgb); !fault.empty())
    decoder_.reporter().warn(GST_STREAM_ERROR_FORMAT, "The colours are not converted: " + fault);
}

}  // namespace cudaimage::plugin
