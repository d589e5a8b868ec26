// The scans of a file (T.81, annex G).
#pragma once

#include <span>

#include "kernels/jpeg/encode/frame.hpp"

namespace cudaimage::jpeg::encoder {

inline constexpr int kAllComponents = -1;
inline constexpr int kMaxScans = 10;

struct ScanSpec {
  int8_t component;
  uint8_t first, last;  // coefficients, in zigzag order
  bool refines;         // adds bit `low_bit` to those above it
  int8_t low_bit;

  CUDAIMAGE_HOST_DEVICE bool has_dc_table() const { return first == 0 && !refines; }
  CUDAIMAGE_HOST_DEVICE bool has_ac_table() const { return last > 0; }
  CUDAIMAGE_HOST_DEVICE int first_component() const { return component == kAllComponents ? 0 : component; }
  CUDAIMAGE_HOST_DEVICE int component_count(const Frame& frame) const {
    return component == kAllComponents ? frame.component_count : 1;
  }
};

// A progressive script starts with the DC coefficients of all components.
struct ScanScript {
  int count = 0;
  ScanSpec scans[kMaxScans]{};

  bool is_progressive() const { return count > 1; }
};

ScanScript scan_script(const Frame& frame, const EncodeOptions& settings);

}  // namespace cudaimage::jpeg::encoder
