// Which source samples make each target sample along one direction, and with what weights.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/downscale/downscale.hpp"

namespace cudaimage::scaling {

// Target sample i is centred `origin + (i + 1/2) * pitch` after the start of source sample `begin`, where a
// source sample is `unit` long. Integers keep the positions exact at any size.
struct Axis {
  int begin = 0;
  int source_length = 0, target_length = 0;
  int64_t origin = 0, pitch = 0, unit = 0;
  int64_t footprint = 0;          // the length that Area averages over
  int parts = 1, last_parts = 1;  // the last footprint has only so many of its parts inside the picture

  bool halves() const {
    return begin == 0 && origin == 0 && pitch == 2 * unit && source_length == 2 * target_length;
  }
  bool operator==(const Axis&) const = default;
};

// The source samples `first`, `first + step` and so on.
struct alignas(16) Window {
  int first, count, step;

  CUDAIMAGE_HOST_DEVICE int end() const { return first + (count - 1) * step + 1; }
};

// Zeros fill the weights up to a multiple of this many taps, so that kernels load them without a test.
inline constexpr int kTapBatch = 6;

// Taps, in the memory of whoever reads them.
struct TapsView {
  const Window* windows;
  const int32_t* weights;  // tap by tap, so that neighbouring threads read neighbouring weights
  int length;

  CUDAIMAGE_HOST_DEVICE int32_t weight(int target, int tap) const {
    return weights[static_cast<unsigned>(tap * length + target)];
  }
};

struct Taps {
  std::vector<Window> windows;
  std::vector<int32_t> weights;
  int64_t total = 1;  // what a window's weights add up to

  int length() const { return static_cast<int>(windows.size()); }
  TapsView view() const { return {windows.data(), weights.data(), length()}; }
};

inline constexpr int kPillowWeightBits = 22;
inline constexpr int64_t kFineTotal = int64_t{1} << 30;

// Weights rounded one by one, as Pillow does, so that their total is only nominal. For the three filters.
Taps pillow_taps(const Axis& axis, ScaleMethod method);

// Weights whose total is exact. Area and Nearest get the true fractions, unless that takes a total above
// `max_exact_total`; all else is rounded to kFineTotal.
Taps exact_taps(const Axis& axis, ScaleMethod method, int64_t max_exact_total);

// One of the components that share a plane. Offsets and steps count samples.
struct Channel {
  Axis axis;
  int source_offset, source_step;
  int target_offset, target_step;

  bool operator==(const Channel&) const = default;
};

// The taps of a whole row of `length` samples, which frees the kernels from knowing about formats.
Taps interleave(std::span<const Channel> channels, int length,
                const std::function<Taps(const Axis&)>& taps_for);

}  // namespace cudaimage::scaling
