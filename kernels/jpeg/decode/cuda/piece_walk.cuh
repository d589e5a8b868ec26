// Steps through the symbols of a piece without decoding their values.
#pragma once

#include "kernels/jpeg/decode/cuda/shared_memory.cuh"

namespace cudaimage::jpeg {

// All that decides how the bits after a boundary are read. Two walks that agree in it agree from there on.
struct WalkState {
  static constexpr uint32_t kNone = ~0U;  // as packed

  uint32_t bit;          // where the first symbol after the boundary starts
  uint32_t coefficient;  // the next one in the block
  uint32_t pairs;  // ScanJob::pair_sequence, rotated so that the next block's pair is lowest and this one's
                   // highest

  __device__ static WalkState at_block(const ScanJob& job, uint32_t block_in_mcu) {
    WalkState state{0, 0, job.pair_sequence};
    for (uint32_t block = 0; block <= block_in_mcu; ++block) state.rotate_pairs(top_pair(job));
    return state;
  }
  __device__ static WalkState unpack(uint32_t packed) {
    return {packed & 31, packed >> 5 & 63, packed >> 11};
  }
  __device__ uint32_t pack() const { return bit | coefficient << 5 | pairs << 11; }

  __device__ static uint32_t top_pair(const ScanJob& job) { return 1U << 2 * (job.hypotheses - 1); }
  __device__ void rotate_pairs(uint32_t top) { pairs = (pairs >> 2) + (pairs & 3) * top; }
};

// Each piece has a row of its own, followed by the first word of the next one. The odd row length spreads
// the lanes over the banks.
class PieceRows {
 public:
  CUDAIMAGE_HOST_DEVICE static uint32_t words_for(const ScanJob& job, uint32_t pieces) {
    return pieces * (job.piece_words() + 1) + kReadPastRow;
  }

  __device__ PieceRows(const ScanJob& job, SharedMemory& shared, uint32_t pieces)
      : job_(job), rows_(shared.take<uint32_t>(words_for(job, pieces))), pieces_(pieces) {}

  // Starts loading as many as there are rows for. They are there after the next barrier.
  __device__ void load(uint32_t first_piece, uint32_t end_piece) {
    first_piece_ = first_piece;
    const uint32_t rows = min(pieces_, end_piece - min(first_piece, end_piece));
    const auto* source = reinterpret_cast<const uint4*>(job_.piece_data(first_piece));
    const uint32_t row_shift = __ffs(job_.piece_words()) - 1;
#pragma unroll 2
    for (uint32_t word = 4 * threadIdx.x; rows > 0 && word <= rows * job_.piece_words();
         word += 4 * blockDim.x) {
      const uint4 words = __ldg(source + word / 4);
      const uint32_t row = word >> row_shift;
      uint32_t* target = rows_ + word + row;
      if (row > 0 && word == row << row_shift) target[-1] = words.x;
      if (row == rows) break;
      target[0] = words.x;
      target[1] = words.y;
      target[2] = words.z;
      target[3] = words.w;
    }
  }

  __device__ const uint32_t* row(uint32_t piece) const {
    return rows_ + (piece - first_piece_) * (job_.piece_words() + 1);
  }

 private:
  static constexpr uint32_t kReadPastRow = 2;  // by a walk, which then does not use them

  const ScanJob& job_;
  uint32_t* rows_;
  uint32_t pieces_, first_piece_ = 0;
};

// Walks the symbols of `row` that start from state.bit up to `end`. Calls after_step(ends_block, bit) after
// each step, and returns with state.bit counted from `end`.
//
// The decoder's time is the latency of this loop, and a branch costs as much as the rest of a step. So steps
// come in groups without one: a step that has no symbol changes nothing. And the next window comes from the
// bits at hand, while those after it are loaded beside the table's entry.
template <class AfterStep>
__device__ __forceinline__ WalkState walk(const ScanJob& job, const CodeTables& tables, const uint32_t* row,
                                          uint32_t end, WalkState state, AfterStep after_step) {
  constexpr int kStepsInGroup = 6;
  const uint32_t top_pair = WalkState::top_pair(job);
  const auto window_at = [&](uint32_t words_on) {
    const uint32_t* words = row + state.bit / kWordBits + words_on;
    return bits_at(words[0], words[1], state.bit);
  };
  const uint32_t first_pair = state.pairs >> 2 * (job.hypotheses - 1);
  uint32_t ac_table = CodeTables::ac_table(first_pair);
  uint32_t table = state.coefficient == 0 ? CodeTables::dc_table(first_pair) : ac_table;
  uint32_t window = window_at(0);
  const auto step = [&](Symbol symbol) {
    window = bits_at(window, window_at(1), symbol.packed);
    state.bit += symbol.length();
    state.coefficient += symbol.advance();
    const bool ends_block = state.coefficient >= job.block_end;
    if (!symbol.none()) table = ac_table;
    if (ends_block) {
      table = CodeTables::dc_table(state.pairs & 3);
      ac_table = CodeTables::ac_table(state.pairs & 3);
      state.coefficient = 0;
      state.rotate_pairs(top_pair);
    }
    after_step(ends_block, state.bit);
  };
  while (state.bit < end) {
    Symbol symbol{};
#pragma unroll
    for (int count = 0; count < kStepsInGroup; ++count) {
      const uint32_t before_end =
          static_cast<int>(state.bit - end) >> 31;  // a mask, ready sooner than a predicate
      symbol.packed = tables.look_up(table, window).packed & before_end;
      step(symbol);
    }
    if (symbol.none() && state.bit < end) step(tables.search(table, window));
  }
  state.bit -= end;
  return state;
}

}  // namespace cudaimage::jpeg
