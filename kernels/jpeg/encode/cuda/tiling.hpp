#pragma once

#include "kernels/jpeg/encode/frame.hpp"

namespace cudaimage::jpeg::encoder {

inline constexpr int kTileBlocks = 192;  // whole MCUs at every subsampling

// A tile also transforms the MCU before its own, the lead-in, whose DC values predict its first ones. That
// costs less than waiting for the tile before it.
struct Tiling {
  int mcus_held;  // the lead-in included
  int tile_count;
  int interval;  // MCUs between restart markers; all of them if there are none

  Tiling(const Frame& frame, int restart_interval)
      : mcus_held(kTileBlocks / frame.blocks_per_mcu()),
        tile_count(divide_up(frame.mcu_count(), mcus_held - 1)),
        interval(restart_interval > 0 ? restart_interval : frame.mcu_count()) {}

  CUDAIMAGE_HOST_DEVICE int lead_in_mcu(int tile) const { return tile * (mcus_held - 1) - 1; }
};

}  // namespace cudaimage::jpeg::encoder
