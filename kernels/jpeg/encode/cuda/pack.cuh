// From a tile's coefficients to its part of the bit stream, in shared memory.
#pragma once

#include "kernels/jpeg/encode/cuda/look_back.cuh"
#include "kernels/jpeg/encode/cuda/symbols.cuh"
#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg::encoder {

inline constexpr unsigned kWordBits = 32;

// An interval ends with ones up to a byte boundary, and then a marker. That is packed as a lone 0xFF, so
// stuffing makes room for its second byte.
inline constexpr unsigned kMaxEndingBits = 7 + 8;
inline constexpr unsigned kMaxPackedBytes =
    (7 + kTileBlocks * (kBlockSize * kMaxCodeBits + kMaxEndingBits)) / 8 + 1;

struct BlockCodes {
  int last;
  Code closing;
  unsigned bits;
};

// Replaces each coefficient with its Code, value bits included.
__device__ __forceinline__ BlockCodes assign_codes(Block& block, const CodingTable& table) {
  const int last = last_coefficient(block);
  const Code closing = table.codes[closing_entry(last)];
  unsigned bits = closing & kCodeLengthMask;
  for_each_symbol(block, last, [&](int index, int entry, int size) {
    const Code code = table.codes[entry];
    const unsigned value_bits = (block[index] + (block[index] >> 31)) & ~(~0U << size);
    block[index] = static_cast<int>(code | __funnelshift_r(0, value_bits, code));
    bits += code & kCodeLengthMask;
  });
  return {last, closing, bits};
}

// Adds codes to zeroed words, each filled from its top bit down, which other threads write to as well.
class BitWriter {
 public:
  __device__ BitWriter(unsigned* words, unsigned position)
      : word_(words + position / kWordBits), position_(position) {}

  __device__ __forceinline__ void put(Code code) {
    const unsigned overflow = __funnelshift_l(pending_, 0, code);
    pending_ = __funnelshift_l(code, pending_, code);
    const unsigned next = position_ + code;
    if ((next ^ position_) & kWordBits) atomicOr(word_++, __funnelshift_r(pending_, overflow, next));
    position_ = next;
  }

  __device__ __forceinline__ void flush() { atomicOr(word_, __funnelshift_r(0, pending_, position_)); }

 private:
  unsigned* word_;
  unsigned position_;  // only its low six bits hold, so that whole codes can be added to it
  unsigned pending_ = 0;
};

__device__ __forceinline__ void pack_block(const Block& block, const BlockCodes& codes, BitWriter writer) {
  writer.put(block[0]);
#pragma unroll
  for (int index = 1; index < kBlockSize; ++index) {
    if (index % kEndCheckPeriod == 1 && index > codes.last) break;
    writer.put(block[index]);
  }
  writer.put(codes.closing);
  writer.flush();
}

// The end of a restart interval or of the scan.
struct Ending {
  unsigned position, bits;  // no bits if there is none
  uint8_t marker;

  __device__ unsigned marker_byte() const { return (position + bits) / 8 - 1; }
};

__device__ __forceinline__ void pack_ending(const Ending& ending, unsigned* words) {
  if (ending.bits == 0) return;
  BitWriter writer(words, ending.position);
  writer.put(~(~0U >> ending.bits) | ending.bits);
  writer.flush();
}

struct TileLayout {
  unsigned phase;  // bits of the first byte that belong to the tile before
  unsigned bits;   // those included
  Ending ending;   // after block number threadIdx.x of the tile
};

struct LayoutMemory {
  unsigned positions[kTileBlocks];  // in: each block's bits, in scan order; out: where they start
  unsigned warp_totals[kTileWarps];
  LookBackMemory look_back;
};

// Synchronise before, and again before reading the positions. Only the phase is looked back for, so a tile in
// which an interval starts can post its total at once.
__device__ __forceinline__ TileLayout lay_out_tile(const Frame& frame, const Tiling& tiling, int tile,
                                                   const Board& phases, LayoutMemory& memory) {
  const unsigned own_bits = memory.positions[threadIdx.x];
  const BlockSum<unsigned> coded = block_sum(own_bits, memory.warp_totals);
  memory.positions[threadIdx.x] = coded.before;
  __syncthreads();

  const int lead_in = tiling.lead_in_mcu(tile);
  const int blocks_per_mcu = frame.blocks_per_mcu();
  // The bits of the interval of `mcu` that this tile holds before `position`.
  const auto interval_bits = [&](int mcu, unsigned position) -> Posting {
    const int first_block = (mcu - mcu % tiling.interval - lead_in) * blocks_per_mcu;
    if (first_block <= 0) return {position, false};
    return {first_block == kTileBlocks ? 0 : position - memory.positions[first_block], true};
  };
  const Posting open_interval = interval_bits(lead_in + tiling.mcus_held, coded.total);
  const unsigned phase = post_and_look_back(phases, tile, open_interval, memory.look_back) % 8;

  const int mcus_done = lead_in + static_cast<int>(threadIdx.x + 1) / blocks_per_mcu;
  const bool ends_mcu = own_bits > 0 && (threadIdx.x + 1) % blocks_per_mcu == 0;
  const bool ends_scan = mcus_done == frame.mcu_count();
  Ending ending{};
  if (ends_mcu && (ends_scan || mcus_done % tiling.interval == 0)) {
    const Posting filled = interval_bits(mcus_done - 1, coded.before + own_bits);
    ending.bits = kMaxEndingBits - (filled.value + (filled.is_total ? 0 : phase) + 7) % 8;
    ending.marker =
        ends_scan ? marker::kEoi : marker::kRst0 + (mcus_done - 1) / tiling.interval % marker::kRestartCycle;
  }
  const BlockSum<unsigned> endings = block_sum(ending.bits, memory.warp_totals);
  const unsigned position = phase + coded.before + endings.before;
  memory.positions[threadIdx.x] = position;
  ending.position = position + own_bits;
  return {phase, phase + coded.total + endings.total, ending};
}

}  // namespace cudaimage::jpeg::encoder
