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

// The tables of progressive scans go by symbol, since runs of blocks take the entries that are empty here.
inline constexpr int kSymbolValues = 256;

struct ScanCounts {
  unsigned long long symbols[kSymbolValues];
};

struct alignas(16) ScanCodes {
  Code symbols[kSymbolValues];
  int used;  // how many of them
};

// `specs` is aligned to 4.
void fit_scan_tables(const ScanCounts* counts, int table_count, ScanCodes* codes, HuffmanSpec* specs,
                     Stream& stream);

}  // namespace cudaimage::jpeg::encoder
