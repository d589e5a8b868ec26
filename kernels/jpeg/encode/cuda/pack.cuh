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

// The MCUs of a scan that a tile holds.
struct TileSpan {
  int first_held;   // which thread 0 has a block of
  int first_coded;  // later than that if the tile has a lead-in
  int blocks_per_mcu;
  int mcu_count;  // of the scan
  int interval;
};

// Synchronise before, and again before reading the positions. Only the phase is looked back for, so a tile in
// which an interval starts or the scan ends can post its total at once.
__device__ __forceinline__ TileLayout lay_out_tile(const TileSpan& span, int tile, const Board& phases,
                                                   LayoutMemory& memory) {
  const unsigned own_bits = memory.positions[threadIdx.x];
  const BlockSum<unsigned> coded = block_sum(own_bits, memory.warp_totals);
  memory.positions[threadIdx.x] = coded.before;
  __syncthreads();

  // The bits of the interval of `mcu` that this tile holds before `position`.
  const auto interval_bits = [&](int mcu, unsigned position) -> Posting {
    const int first_mcu = mcu - mcu % span.interval;
    if (first_mcu < span.first_coded) return {position, false};
    const int first_block = (first_mcu - span.first_held) * span.blocks_per_mcu;
    return {first_block == kTileBlocks ? 0 : position - memory.positions[first_block], true};
  };
  const int next_mcu = span.first_held + kTileBlocks / span.blocks_per_mcu;
  const Posting open_interval =
      next_mcu >= span.mcu_count ? Posting{0, true} : interval_bits(next_mcu, coded.total);
  const unsigned phase = post_and_look_back(phases, tile, open_interval, memory.look_back) % 8;

  const int mcus_done = span.first_held + static_cast<int>(threadIdx.x + 1) / span.blocks_per_mcu;
  const bool ends_mcu = mcus_done > span.first_coded && mcus_done <= span.mcu_count &&
                        (threadIdx.x + 1) % span.blocks_per_mcu == 0;
  const bool ends_scan = mcus_done == span.mcu_count;
  Ending ending{};
  if (ends_mcu && (ends_scan || mcus_done % span.interval == 0)) {
    const Posting filled = interval_bits(mcus_done - 1, coded.before + own_bits);
    ending.bits = kMaxEndingBits - (filled.value + (filled.is_total ? 0 : phase) + 7) % 8;
    ending.marker =
        ends_scan ? marker::kEoi : marker::kRst0 + (mcus_done - 1) / span.interval % marker::kRestartCycle;
  }
  const BlockSum<unsigned> endings = block_sum(ending.bits, memory.warp_totals);
  const unsigned position = phase + coded.before + endings.before;
  memory.positions[threadIdx.x] = position;
  ending.position = position + own_bits;
  return {phase, phase + coded.total + endings.total, ending};
}

// pack() adds this thread's bits, whose number it has put among the positions. They then say where.
template <class Pack>
__device__ __forceinline__ TileLayout pack_tile(const TileSpan& span, int tile, const Board& phases,
                                                LayoutMemory& memory, unsigned* words, Pack pack) {
  __syncthreads();
  const TileLayout layout = lay_out_tile(span, tile, phases, memory);
  for (unsigned word = threadIdx.x; word <= layout.bits / kWordBits; word += kTileBlocks) words[word] = 0;
  __syncthreads();
  pack();
  pack_ending(layout.ending, words);
  __syncthreads();
  return layout;
}

}  // namespace cudaimage::jpeg::encoder
