#pragma once

#include <cstdint>

#include "kernels/core/math.hpp"

namespace cudaimage::jpeg {

// What can be wrong with a file's scans, the most telling cause first.
enum class Finding {
  RestartMarkerLost,
  CutShort,
  ScanMissing,
  InvalidCode,
  EndsOutOfStep,
  // These are no damage. A scan has bytes after its last block; they are not all alike; they may be blocks.
  SpareBytes,
  UnevenSpareBytes,
  BlocksLeftOver,
  // The kernels ask for another Attempt.
  NeedsSearch,
  NeedsCpu,
  Count
};

// A byte for each finding, so that kernels can set them in host memory without atomics.
struct Findings {
  uint8_t found[static_cast<int>(Finding::Count)] = {};

  CUDAIMAGE_HOST_DEVICE void add(Finding finding) { found[static_cast<int>(finding)] = 1; }
  void add(const Findings& others) {
    for (int index = 0; index < static_cast<int>(Finding::Count); ++index)
      found[index] |= others.found[index];
  }
  bool has(Finding finding) const { return found[static_cast<int>(finding)] != 0; }
};

}  // namespace cudaimage::jpeg
