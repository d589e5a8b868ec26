#pragma once

#include "cudaimage/options.hpp"
#include "kernels/core/border.hpp"
#include "kernels/core/image.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage {

inline constexpr int kMaxMedianRadius = 63;
inline constexpr int kMaxMedianThreshold = 65535;

struct MedianSettings {
  int radius_x = 1, radius_y = 1;  // 0 to kMaxMedianRadius
  Border border = Border::Replicate;
  bool luma_only = false;  // copy U and V; no effect on other colour models
  Replace replace = Replace::All;
  int threshold = 64;  // in the samples' own units
};

// The exact median of each component. The pictures have one size and one of kFilterFormats, and do not
// overlap.
void median(const ImageView& input, const ImageView& output, const MedianSettings& settings,
            Workspace& workspace);

}  // namespace cudaimage
