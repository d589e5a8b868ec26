// Huffman tables in the form that is quickest to decode with.
#pragma once

#include "kernels/core/math.hpp"
#include "kernels/jpeg/syntax/tables.hpp"

namespace cudaimage::jpeg {

// All that a decoder needs to know of one symbol. The length is in the lowest bits, with a clear bit above
// it, so that a bit reader adds the whole word to its position.
struct Symbol {
  static constexpr int kValueBitsShift = 6, kAdvanceShift = 10;
  static constexpr int kEndOfBlock = kBlockSize - 1;         // as an advance: the DC coefficient came before
  static constexpr int kInvalidLength = kMaxCodeLength + 1;  // what libjpeg skips of an invalid code
  static constexpr int kLargestCategory =
      2;                                 // as an advance: a lossless difference of 32768, without value bits
  static constexpr int kWrongSize = 32;  // added to an advance: a refinement's new coefficient is not ±1

  uint32_t packed;

  static constexpr uint16_t pack(int length, int value_bits, int advance) {
    return length | value_bits << kValueBitsShift | advance << kAdvanceShift;
  }

  CUDAIMAGE_HOST_DEVICE bool none() const { return packed == 0; }
  CUDAIMAGE_HOST_DEVICE int length() const { return packed & 31; }  // of the code and the value
  CUDAIMAGE_HOST_DEVICE int value_bits() const { return packed >> kValueBitsShift & 15; }
  CUDAIMAGE_HOST_DEVICE int advance() const {
    return static_cast<int>(packed >> kAdvanceShift);
  }  // in coefficients
  CUDAIMAGE_HOST_DEVICE bool invalid() const { return length() == kInvalidLength && value_bits() == 0; }

  // `window` starts with this symbol.
  CUDAIMAGE_HOST_DEVICE int value(uint32_t window) const {
    const int mask = (1 << value_bits()) - 1;
    const int bits = static_cast<int>(window >> (32 - length())) & mask;
    return 2 * bits > mask ? bits : bits - mask;
  }

  // The blocks that an end-of-band code covers, with its own. It is harmless to ask of any symbol.
  CUDAIMAGE_HOST_DEVICE uint32_t band_run(uint32_t window) const {
    const uint32_t least = 1U << value_bits();
    return least + (window >> (32 - length()) % 32 & (least - 1));
  }
};

// The first part of a lookup table is indexed by 10 bits. Long codes start with many ones, so the second
// part covers the top of the code space with all 16. Between them they hold every standard code, with no
// branch: on a GPU, one lane in a hundred that branches makes a quarter of the warps do so.
inline constexpr int kShortCodeBits = 10;
inline constexpr int kLongCodesFrom = 0xFE80;
inline constexpr int kShortEntries = kLongCodesFrom >> (kMaxCodeLength - kShortCodeBits);
inline constexpr int kLookupEntries = round_up(kShortEntries + (1 << kMaxCodeLength) - kLongCodesFrom, 8);

// A walk needs no values, so its own AC table takes all the codes that the short index holds in one lookup.
// Only the last of them can end the block, if the lookup starts before this coefficient.
inline constexpr int kMultiSymbolBelow = 56;

// For the codes that neither part holds.
struct CodeSearch {
  uint32_t end[kMaxCodeLength + 1];          // of the codes of each length, extended to 16 bits
  int32_t first_symbol[kMaxCodeLength + 1];  // less the first code of that length
  uint16_t symbols[256];
  uint16_t invalid;
};

// The DC table and the AC table of each distinct pair that a scan's components use, in that order.
struct CodeTables {
  static constexpr int kPairEntries = 2 * kLookupEntries;
  static constexpr uint32_t kTableBytes = kLookupEntries * sizeof(uint16_t);

  const uint16_t* lookups;
  const CodeSearch* searches;

  // A table is named by its offset in bytes. Pointers would make the kernels compute in 64 bits.
  CUDAIMAGE_HOST_DEVICE static uint32_t dc_table(uint32_t pair) { return pair * 2 * kTableBytes; }
  CUDAIMAGE_HOST_DEVICE static uint32_t ac_table(uint32_t pair) { return dc_table(pair) + kTableBytes; }

  // None if the table lacks the code that `window` starts with.
  CUDAIMAGE_HOST_DEVICE Symbol look_up(uint32_t table, uint32_t window) const {
    const int by_short = static_cast<int>(window >> (32 - kShortCodeBits));
    const int by_long = static_cast<int>(window >> 16) + (kShortEntries - kLongCodesFrom);
    const uint32_t entry = table + 2 * (by_short > by_long ? by_short : by_long);
    return {*reinterpret_cast<const uint16_t*>(reinterpret_cast<const uint8_t*>(lookups) + entry)};
  }

  CUDAIMAGE_HOST_DEVICE Symbol search(uint32_t table, uint32_t window) const {
    const CodeSearch& codes = searches[table / kTableBytes];
    int length = kShortCodeBits + 1;
#pragma unroll
    for (int shorter = kShortCodeBits + 1; shorter <= kMaxCodeLength; ++shorter) {
      length += window >> 16 >= codes.end[shorter];
    }
    if (length > kMaxCodeLength) return {codes.invalid};
    return {codes.symbols[codes.first_symbol[length] + static_cast<int>(window >> (32 - length))]};
  }

  CUDAIMAGE_HOST_DEVICE Symbol find(uint32_t table, uint32_t window) const {
    const Symbol symbol = look_up(table, window);
    return __builtin_expect(symbol.none(), 0) ? search(table, window) : symbol;
  }
};

}  // namespace cudaimage::jpeg
