// The quantisation and Huffman tables, as a file states them and as the kernels use them.
#pragma once

#include "kernels/core/math.hpp"
#include "kernels/jpeg/syntax/tables.hpp"

namespace cudaimage::jpeg::encoder {

inline constexpr int kTableSlots = 2;  // luma and chroma

// Symbols are looked up by entry: 11 * run + size for AC, then the DC sizes, then the end of block. A zero
// coefficient has size 0, which is the symbol for sixteen zeros at run 15, and an empty code at other runs.
inline constexpr int kAcSizes = 11;
inline constexpr int kDcSizes = 12;
inline constexpr int kLongestRun = 15;
inline constexpr int kEmptyEntry = 0;
inline constexpr int kFirstDcEntry = (kLongestRun + 1) * kAcSizes;
inline constexpr int kEndOfBlockEntry = kFirstDcEntry + kDcSizes;
inline constexpr int kEntryCount = 192;

enum TableClass { kDcClass, kAcClass, kTableClasses };

// kEmptyEntry for a symbol that 8-bit samples never need.
CUDAIMAGE_HOST_DEVICE int entry_of(int table_class, int symbol) {
  if (table_class == kDcClass) return symbol < kDcSizes ? kFirstDcEntry + symbol : kEmptyEntry;
  if (symbol == 0) return kEndOfBlockEntry;
  const int run = symbol / 16;
  const int size = symbol % 16;
  const bool needed = size == 0 ? run == kLongestRun : size < kAcSizes;
  return needed ? run * kAcSizes + size : kEmptyEntry;
}

// Up to 26 bits from the top of a word down, and their number at the bottom, where shifts take their distance
// from. In a table, the number also counts the value bits that will follow the Huffman code.
using Code = uint32_t;
inline constexpr unsigned kMaxCodeBits = kMaxCodeLength + kAcSizes - 1;
inline constexpr Code kCodeLengthMask = 31;

// The code of spec.symbols[position].
CUDAIMAGE_HOST_DEVICE Code code_at(const HuffmanSpec& spec, int position) {
  const unsigned value_bits = spec.symbols[position] % 16;
  unsigned first_code = 0;
  int length = 1;
  for (; position >= spec.counts[length - 1]; ++length) {
    position -= spec.counts[length - 1];
    first_code = (first_code + spec.counts[length - 1]) * 2;
  }
  return (first_code + position) << (32 - length) | (length + value_bits);
}

struct alignas(16) CodingTable {
  int32_t reciprocals[kBlockSize];  // just over 2^32 / divisor, in zigzag order
  Code codes[kEntryCount];
};

struct CodingTables {
  CodingTable slots[kTableSlots];
};

struct alignas(4) HuffmanSpecs {
  HuffmanSpec slots[kTableSlots][kTableClasses];
};

HuffmanSpecs standard_huffman_specs();
CodingTables standard_coding_tables(int quality);

}  // namespace cudaimage::jpeg::encoder
