#pragma once

#include <gst/video/video.h>

#include <algorithm>
#include <array>

#include "kernels/core/colorimetry.hpp"

namespace cudaimage::plugin {

// In the order of ColorMatrix.
inline constexpr std::array kGstMatrices = {GST_VIDEO_COLOR_MATRIX_BT601, GST_VIDEO_COLOR_MATRIX_BT709,
                                            GST_VIDEO_COLOR_MATRIX_BT2020, GST_VIDEO_COLOR_MATRIX_SMPTE240M,
                                            GST_VIDEO_COLOR_MATRIX_FCC};

inline GstVideoColorMatrix matrix_to_gst(ColorMatrix matrix) {
  return kGstMatrices[static_cast<size_t>(matrix)];
}

inline ColorMatrix matrix_from_gst(GstVideoColorMatrix matrix) {
  const auto* found = std::ranges::find(kGstMatrices, matrix);
  return found == kGstMatrices.end() ? ColorMatrix::Bt601
                                     : static_cast<ColorMatrix>(found - kGstMatrices.begin());
}

}  // namespace cudaimage::plugin
