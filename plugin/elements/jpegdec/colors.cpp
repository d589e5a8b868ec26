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
  known_.clear();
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

const Colors::Known& Colors::learn(const std::vector<uint8_t>& profile) {
  constexpr size_t kMostKnown = 16, kMostWords = size_t{48} << 20;
  if (const auto found = std::ranges::find(known_, profile, &Known::profile); found != known_.end()) {
    known_.splice(known_.begin(), known_, found);
    return known_.front();
  }
  Known fresh{profile};
  try {
    fresh.table = color::make_profile_table(profile);
  } catch (const color::BrokenProfile& fault) {
    fresh.broken = true;
    decoder_.reporter().warn(GST_STREAM_ERROR_FORMAT,
                             std::string("The colours are not converted: ") + fault.what());
  }
  size_t words = 0, count = 0;
  known_.remove_if([&](const Known& known) {
    words += known.table ? known.table->words.size() : 0;
    return ++count >= kMostKnown || words > kMostWords;
  });
  return known_.emplace_front(std::move(fresh));
}

void Colors::settle(jpeg::Header& header, bool trust_caps, bool to_srgb) {
  follow_caps(header, trust_caps);
  std::vector<uint8_t>& profile = header.metadata.icc_profile;
  const bool inks = has_inks(header.color_space);
  if (!inks && !to_srgb) return;
  if (profile.empty()) {
    if (!has(header.quirks, jpeg::Quirk::BrokenIccProfile)) return;
    learn(profile);  // warns once
    return;
  }
  const Known& known = learn(profile);
  header.to_srgb = known.table;
  if (inks || !known.broken) profile.clear();
}

}  // namespace cudaimage::plugin
