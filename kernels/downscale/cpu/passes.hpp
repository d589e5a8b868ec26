// Weighted sums on the CPU. Sums along a row do not vectorise, so they work on a band of rows, transposed.
#pragma once

#include "kernels/downscale/scaler.hpp"

namespace cudaimage::scaling {

inline constexpr int kBandRows = 32;

// Taps along a row that need no transposing: each source sample gives one target, or two with weights that
// repeat.
struct EvenColumns {
  static constexpr int kEdge = 4;  // at either end of a doubling, so many targets follow no rule

  int step;  // between the source samples
  bool doubles;
};

struct ExactScaling {
  const PlanePlan& plane;
  int sample_bytes;
  PlanePair planes;
  std::optional<EvenColumns> even;
};

// Each call does at most kBandRows rows, on this thread. Lengths count samples.

// Target rows `first` to `first + rows` of a plan that is not like Pillow's.
void scale_band(const ExactScaling& job, int first, int rows);

// The same for a plane that halves, and is not packed YUV.
void halve_band(const PlanePlan& plane, const PlanePair& planes, int first, int rows);

// Pillow's two passes. In the second, row `first` goes to the start of the target.
void filter_across(const PlanePair& planes, int source_length, const TapsView& columns, int rows);
void filter_down(const PlanePair& planes, int length, const TapsView& taps, int first, int rows);

}  // namespace cudaimage::scaling
