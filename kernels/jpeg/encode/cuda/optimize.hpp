// Huffman tables fitted to one frame, the same ones as libjpeg's, without leaving the GPU.
#pragma once

#include "kernels/jpeg/encode/cuda/coding_tables.hpp"
#include "kernels/jpeg/encode/cuda/tiling.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage::jpeg::encoder {

struct SymbolCounts {
  unsigned long long slots[kTableSlots][kEntryCount];
};

void count_symbols(const Frame& frame, const Tiling& tiling, const CodingTables* tables, SymbolCounts* counts,
                   Stream& stream);

// Replaces the codes of the first `table_count` slots, and describes the new ones in `specs`.
void fit_tables(const SymbolCounts* counts, int table_count, CodingTables* tables, HuffmanSpecs* specs,
                Stream& stream);

}  // namespace cudaimage::jpeg::encoder
