// Guesses where a block starts in a scan that has few zeros.
//
// There a symbol that skips coefficients is rare in the data, but common when a walk misreads a DC code or
// uses the wrong table. So the first one after a plain stretch is a sign that a block has just begun.
#pragma once

#include "kernels/core/block.cuh"
#include "kernels/jpeg/decode/cuda/piece_walk.cuh"

namespace cudaimage::jpeg {

// Tables that were fitted to the scan give such symbols long codes, which a misreading hardly meets.
// The whole block samples the code space.
__device__ inline bool codes_give_signs(const WalkTables& tables, uint32_t* warp_totals) {
  const bool skips = tables.look_up(WalkTables::kAc, ~0U / blockDim.x * threadIdx.x).advance() != 1;
  const uint32_t count = block_sum(uint32_t{skips}, warp_totals).total;
  __syncthreads();
  return count > blockDim.x / 8;
}

// Searches the piece in `row` for the start of this block of the MCU. If it finds one, `guess` becomes the
// state a few symbols into that block.
__device__ __forceinline__ void follow_block_sign(const ScanJob& job, const WalkTables& tables,
                                                  const uint32_t* row, uint32_t block_in_mcu,
                                                  WalkState& guess) {
  constexpr uint32_t kPieceBits = 1U << kTrailPieceShift;
  constexpr uint32_t kPlainBefore = 10, kPlainAfter = 12;
  constexpr uint32_t kTries = 3;  // the sign may come a symbol or two late
  static_assert(kTries * kTrailPieceShift <= kWordBits && kTries <= kPlainBefore);

  const WalkState block = WalkState::at_block(job, block_in_mcu);
  const WalkState before = WalkState::at_block(job, block_in_mcu + job.hypotheses - 1);
  const uint32_t table_before = before.pair(job) * WalkTables::kPairBytes + WalkTables::kAc;
  const uint32_t dc_table = block.pair(job) * WalkTables::kPairBytes;
  uint32_t bit = 0, plain = 0, tries_left = 0;
  uint32_t recent_starts = 0;  // of the symbols up to the sign, the last one lowest
  while ((bit < kPieceBits) & ((tries_left == 0) | (plain < kPlainAfter))) {
    const bool tries = tries_left > 0;
    const uint32_t table = tries ? dc_table + (plain > 0 ? WalkTables::kAc : 0) : table_before;
    const uint32_t* words = row + bit / kWordBits;
    const Symbol symbol = tables.look_up(table, bits_at(words[0], words[1], bit));
    const bool skips = symbol.advance() != 1;
    if (!tries) recent_starts = recent_starts << kTrailPieceShift | bit;
    if (skips & tries) recent_starts >>= kTrailPieceShift;
    if (skips) tries_left = tries ? tries_left - 1 : (plain >= kPlainBefore ? kTries : 0);
    bit = skips & (tries_left > 0) ? recent_starts % kPieceBits : bit + max(symbol.length(), 1);
    plain = skips ? 0 : plain + 1;
  }
  if (tries_left > 0 && plain >= kPlainAfter / 2) guess = {bit, plain, block.pairs};
}

}  // namespace cudaimage::jpeg
