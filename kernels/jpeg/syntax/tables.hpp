// The tables of ITU-T T.81 that both codecs use.
#pragma once

#include <array>
#include <cstdint>

namespace cudaimage::jpeg {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockSize = 64;
inline constexpr int kMaxCodeLength = 16;
inline constexpr int kMaxSide = 65500;  // libjpeg's limit

// The row-major position of each coefficient, in the order of the scan.
inline constexpr std::array<uint8_t, kBlockSize> kZigzag = {
    0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
    41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
    30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};

// In row-major order.
using QuantTable = std::array<uint16_t, kBlockSize>;

constexpr QuantTable in_zigzag_order(const QuantTable& table) {
  QuantTable ordered{};
  for (int order = 0; order < kBlockSize; ++order) ordered[order] = table[kZigzag[order]];
  return ordered;
}

// A Huffman table as a DHT segment holds it.
struct HuffmanSpec {
  std::array<uint8_t, kMaxCodeLength> counts{};  // counts[i] codes have i + 1 bits
  std::array<uint8_t, 256> symbols{};            // in the order of their codes

  int symbol_count() const;
  bool operator==(const HuffmanSpec&) const = default;
};

// The example tables of annex K. `slot` is 0 for luma and 1 for chroma.
const QuantTable& standard_quant_table(int slot);
const HuffmanSpec& standard_dc_table(int slot);
const HuffmanSpec& standard_ac_table(int slot);

}  // namespace cudaimage::jpeg
