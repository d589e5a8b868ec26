// What the operations take, for the scheduler.
#pragma once

#include <cmath>
#include <numbers>

#include "engine/runtime/scheduler.hpp"
#include "kernels/denoise/denoise.hpp"
#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/median/median.hpp"

namespace cudaimage {

// Of decoding or encoding.
inline Cost codec_cost(int64_t pixels, bool is_long = false) {
  return {50.0 * static_cast<double>(pixels), static_cast<size_t>(pixels * 9 / 2),
          is_long ? Cost::Kind::Long : Cost::Kind::Brief};
}

inline bool is_long(const jpeg::Header& header) { return !header.is_quick && !header.is_arithmetic; }

// A progressive file's time goes by its bytes.
inline Cost decode_cost(const jpeg::Header& header) {
  Cost cost = codec_cost(int64_t{header.width} * header.height, is_long(header));
  if (is_long(header)) cost.work = 600.0 * static_cast<double>(header.scans_end - header.scan_offset);
  return cost;
}

// The rest are a Cost's work for each sample of the input.
inline constexpr double kResizeEffort = 8, kMaskEffort = 2, kMotionEffort = 2, kCodecEffort = 33;

// Large windows of 16-bit samples are sorted first.
inline double effort_of(const MedianSettings& settings, Format format) {
  const bool sorts =
      format_info(format).sample_bytes == 2 && std::max(settings.radius_x, settings.radius_y) > 5;
  const int reach = settings.radius_x + settings.radius_y;
  return sorts ? 500 + 20 * reach : 4 * reach;
}

inline double effort_of(const BilateralOptions& options) {
  constexpr double kAutoEffort = 65, kHistoryEffort = 40;
  return (options.strength == Strength::Auto ? kAutoEffort : std::numbers::pi * std::pow(options.radius, 2)) +
         (options.history > 0 ? kHistoryEffort : 0);
}

inline double effort_of(const JointBilateralOptions& options) {
  return 2 * std::pow(2.0 * options.radius + 1, 2);
}

}  // namespace cudaimage
