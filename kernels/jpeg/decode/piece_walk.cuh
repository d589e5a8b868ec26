// Steps through the symbols of a piece without decoding their values.
#pragma once

#include "kernels/jpeg/decode/shared_memory.cuh"

namespace cudaimage::jpeg {

// All that decides how the bits after a boundary are read. Two walks that agree in it agree from there on.
struct WalkState {
  static constexpr uint32_t kNone = ~0U;  // as packed

  uint32_t bit;          // where the first symbol after the boundary starts
  uint32_t coefficient;  // the next one in the block
  uint32_t pairs;        // ScanJob::pair_sequence, rotated so that this block's pair is lowest

  __device__ static WalkState unpack(uint32_t packed) {
    return {packed & 31, packed >> 5 & 63, packed >> 11};
  }
  __device__ uint32_t pack() const { return bit | coefficient << 5 | pairs << 11; }
};

// Each piece has a row of its own, followed by the first word of the next one. The odd row length spreads
// the lanes over the banks.
class PieceRows {
 public:
  CUDAIMAGE_HOST_DEVICE static uint32_t words_for(const ScanJob& job, uint32_t pieces) {
    return pieces * (job.piece_words + 1) + kReadPastRow;
  }

  __device__ PieceRows(const ScanJob& job, SharedMemory& shared, uint32_t pieces)
      : job_(job), rows_(shared.take<uint32_t>(words_for(job, pieces))), pieces_(pieces) {}

  // Starts loading. The rows are there after the next barrier.
  __device__ void load(uint32_t first_piece, uint32_t piece_count) {
    first_piece_ = first_piece;
    const uint32_t rows = min(pieces_, piece_count - min(first_piece, piece_count));
    const auto* source = reinterpret_cast<const uint4*>(job_.piece_data(first_piece));
    const uint32_t row_shift = __ffs(job_.piece_words) - 1;
#pragma unroll 2
    for (uint32_t word = 4 * threadIdx.x; rows > 0 && word <= rows * job_.piece_words;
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
    return rows_ + (piece - first_piece_) * (job_.piece_words + 1);
  }

 private:
  static constexpr uint32_t kReadPastRow = 2;  // by the bit reader, which then does not use them

  const ScanJob& job_;
  uint32_t* rows_;
  uint32_t pieces_, first_piece_ = 0;
};

__device__ __forceinline__ uint32_t rotate_pairs(uint32_t pairs, uint32_t hypotheses) {
  return (pairs >> 2) + (pairs & 3) * (1U << 2 * (hypotheses - 1));
}

// Walks the symbols that start in `word_count` words. Calls at_block_end(bits from `words`) after each block.
template <class AtBlockEnd>
__device__ __forceinline__ WalkState walk(const ScanJob& job, const CodeTables& tables, const uint32_t* words,
                                          uint32_t word_count, WalkState state, AtBlockEnd at_block_end) {
  struct Words {
    const uint32_t* at;
    __device__ uint32_t next() { return *at++; }
  };
  BitReader<Words> reader({words}, state.bit);
  const uint32_t* const begin = reader.words().at;
  const uint32_t* const end = begin + word_count;
  int dc_table = static_cast<int>(state.pairs & 3) * CodeTables::kPairEntries;
  int table = state.coefficient == 0 ? dc_table : dc_table + kLookupEntries;
  while (reader.words().at < end) {
    const Symbol symbol = tables.find(table, reader.window());
    reader.skip(symbol);
    state.coefficient += symbol.advance();
    table = dc_table + kLookupEntries;
    if (state.coefficient >= kBlockSize) {
      state.coefficient = 0;
      state.pairs = rotate_pairs(state.pairs, job.hypotheses);
      table = dc_table = static_cast<int>(state.pairs & 3) * CodeTables::kPairEntries;
      at_block_end(static_cast<uint32_t>(reader.words().at - begin) * kWordBits + reader.bit());
    }
  }
  state.bit = reader.bit();
  return state;
}

}  // namespace cudaimage::jpeg
