#pragma once

#include "kernels/core/border.hpp"
#include "kernels/core/image.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage {

inline constexpr int kMaxBilateralRadius = 32;

struct BilateralSettings {
  int radius = 4;           // 0 to kMaxBilateralRadius
  double sigma_space = 3;   // above 0, in pixels
  double sigma_color = 25;  // above 0, in the samples' own units
  Border border = Border::Reflect;
  bool luma_only = false;  // copy U and V; no effect on other colour models
};

// OpenCV's bilateral filter, within 1: a round window and Gaussian weights. R, G and B share one weight,
// from the sum of their absolute differences; Y, U and V are filtered apart; a fourth component is copied.
//
// The pictures have one size and one of kFilterFormats, and do not overlap. Throws std::invalid_argument for
// other pictures, and for settings out of range.
void bilateral(const ImageView& input, const ImageView& output, const BilateralSettings& settings,
               Workspace& workspace);

// Throws what bilateral() would.
void check_bilateral(const ImageView& input, const ImageView& output, const BilateralSettings& settings);

}  // namespace cudaimage
