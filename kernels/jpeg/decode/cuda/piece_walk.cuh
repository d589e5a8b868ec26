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
  __device__ uint32_t pair(const ScanJob& job) const { return pairs >> 2 * (job.hypotheses - 1); }
  __device__ void rotate_pairs(uint32_t top) { pairs = (pairs >> 2) + (pairs & 3) * top; }
};

// The DC table, the AC table and the multi-symbol table of each pair, in shared memory. They are there after
// the next barrier.
class WalkTables {
 public:
  static constexpr uint32_t kAc = CodeTables::kTableBytes, kMultiSymbol = 2 * kAc, kPairBytes = 3 * kAc;

  CUDAIMAGE_HOST_DEVICE static uint32_t bytes_for(const ScanJob& job) { return job.pair_count * kPairBytes; }

  __device__ WalkTables(const ScanJob& job, SharedMemory& shared) {
    constexpr uint32_t kTableVectors = CodeTables::kTableBytes / sizeof(uint4);
    const CodeStorage& codes = job.variables->codes;
    const uint32_t vectors = bytes_for(job) / sizeof(uint4);
    const uint32_t wanted = job.multi_symbol_below > 0 ? vectors : vectors - kTableVectors;
    uint4* loaded = shared.take<uint4>(vectors);
    tables_ = {reinterpret_cast<const uint16_t*>(loaded), codes.searches};
#pragma unroll 4
    for (uint32_t index = threadIdx.x; index < wanted; index += blockDim.x) {
      const uint32_t pair = index / (3 * kTableVectors), in_pair = index % (3 * kTableVectors);
      const bool is_multi_symbol = in_pair >= 2 * kTableVectors;
      const auto* source =
          reinterpret_cast<const uint4*>(is_multi_symbol ? codes.multi_symbol : codes.lookups);
      loaded[index] = __ldg(source + index - (is_multi_symbol ? 2 * pair + 2 : pair) * kTableVectors);
    }
  }

  __device__ Symbol look_up(uint32_t table, uint32_t window) const { return tables_.look_up(table, window); }
  __device__ Symbol search(uint32_t table, uint32_t window) const {
    const uint32_t pair = table / kPairBytes;
    return tables_.search(table % kPairBytes == 0 ? CodeTables::dc_table(pair) : CodeTables::ac_table(pair),
                          window);
  }

 private:
  CodeTables tables_{};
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

// Takes the steps in `row` that start from state.bit up to `end`, and returns with state.bit counted from
// `end`. A step is one lookup, of one symbol or several. Calls after_group(ends_block, bit) now and then, and
// after each block.
//
// The decoder's time is that of this loop. A branch costs as much as a step, and so does a change of tables.
// So steps come in groups without either: one that would need another table changes nothing. And the next
// window comes from the bits at hand, while those after it are loaded beside the table's entry.
template <int kSteps, class AfterGroup>
__device__ __forceinline__ WalkState walk_in_groups(const ScanJob& job, const WalkTables& tables,
                                                    const uint32_t* row, uint32_t end, WalkState state,
                                                    AfterGroup after_group) {
  const uint32_t top_pair = WalkState::top_pair(job), block_end = job.block_end,
                 multi_symbol_below = job.multi_symbol_below;
  const auto window_at = [&](uint32_t words_on) {
    const uint32_t* words = row + state.bit / kWordBits + words_on;
    return bits_at(words[0], words[1], state.bit);
  };
  uint32_t dc_table = state.pair(job) * WalkTables::kPairBytes;
  uint32_t window = window_at(0);
  const auto step = [&](Symbol symbol) {
    window = bits_at(window, window_at(1), symbol.packed);
    state.bit += symbol.length();
    state.coefficient += symbol.advance();
  };
  const auto end_group = [&] {
    const bool ends_block = state.coefficient >= block_end;
    after_group(ends_block, state.bit);
    dc_table = ends_block ? (state.pairs & 3) * WalkTables::kPairBytes : dc_table;
    if (ends_block) state.rotate_pairs(top_pair);
    state.coefficient = ends_block ? 0 : state.coefficient;
  };
  while (state.bit < end) {
    Symbol first{};
    uint32_t first_table = 0;
    do {
      const bool takes_several = state.coefficient < multi_symbol_below;
      const uint32_t ac_table = dc_table + (takes_several ? WalkTables::kMultiSymbol : WalkTables::kAc);
      first_table = state.coefficient == 0 ? dc_table : ac_table;
      first = tables.look_up(first_table, window);
      step(first);
      const uint32_t limit = first.none() ? 0 : (takes_several ? multi_symbol_below : block_end);
#pragma unroll
      for (int count = 1; count < kSteps; ++count) {
        const Symbol symbol = tables.look_up(ac_table, window);
        step({(state.coefficient < limit) & (state.bit < end) ? symbol.packed : 0});
      }
      end_group();
    } while (!first.none() & (state.bit < end));
    if (!first.none()) break;
    step(tables.search(first_table, window));
    end_group();
  }
  state.bit -= end;
  return state;
}

template <class AfterGroup>
__device__ __forceinline__ WalkState walk(const ScanJob& job, const WalkTables& tables, const uint32_t* row,
                                          uint32_t end, WalkState state, AfterGroup after_group) {
  if (job.block_end == 1) return walk_in_groups<1>(job, tables, row, end, state, after_group);
  return walk_in_groups<2>(job, tables, row, end, state, after_group);
}

}  // namespace cudaimage::jpeg
