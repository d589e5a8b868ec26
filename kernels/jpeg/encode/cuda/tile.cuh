// How the kernels share out a frame. A thread block takes a tile, which is a run of MCUs, and each of its
// threads takes one 8x8 block, which it keeps in registers from the samples to the codes.
#pragma once

#include "kernels/core/block.cuh"
#include "kernels/jpeg/encode/cuda/coding_tables.hpp"
#include "kernels/jpeg/encode/cuda/tiling.hpp"

namespace cudaimage::jpeg::encoder {

inline constexpr int kTileWarps = kTileBlocks / kWarpSize;
inline constexpr int kTilesPerMultiprocessor = 3;  // leaves a thread enough registers for its 64 values

struct BlockPlace {
  int mcu;
  int order;  // among the tile's blocks, as the scan has them
  int component;
  int within_mcu;  // among the component's blocks
  int column, row;
  bool coded;        // by this tile
  bool has_samples;  // not so for the dummy blocks that fill up an MCU
};

// Neighbouring threads take the same block of neighbouring MCUs, not neighbours in the scan: a warp then
// reads along rows, and chroma warps, whose blocks end early, do not wait for luma.
__device__ __forceinline__ BlockPlace place_block(const Frame& frame, const Tiling& tiling, int tile) {
  const int slot = threadIdx.x / tiling.mcus_held;
  const int mcu_in_tile = threadIdx.x % tiling.mcus_held;
  BlockPlace place{};
  place.mcu = tiling.lead_in_mcu(tile) + mcu_in_tile;
  place.order = mcu_in_tile * frame.blocks_per_mcu() + slot;
  place.component = max(slot - frame.luma_blocks() + 1, 0);
  place.within_mcu = place.component == 0 ? slot : 0;
  if (place.mcu < 0 || place.mcu >= frame.mcu_count()) return place;

  const int across = frame.blocks_across_mcu(place.component);
  place.column = place.mcu % frame.mcus_across * across + place.within_mcu % across;
  place.row =
      place.mcu / frame.mcus_across * frame.blocks_down_mcu(place.component) + place.within_mcu / across;
  place.coded = mcu_in_tile > 0;
  place.has_samples = place.column * kBlockSide < frame.width && place.row * kBlockSide < frame.height;
  return place;
}

// Into shared memory, where lanes can read different entries at once. Synchronise before use.
template <class Tables>
__device__ __forceinline__ void load_tables(Tables& shared, const Tables* global) {
  static_assert(sizeof(Tables) <= kTileBlocks * sizeof(uint4) && alignof(Tables) == sizeof(uint4));
  if (threadIdx.x < sizeof(Tables) / sizeof(uint4)) {
    reinterpret_cast<uint4*>(&shared)[threadIdx.x] = reinterpret_cast<const uint4*>(global)[threadIdx.x];
  }
}

}  // namespace cudaimage::jpeg::encoder
