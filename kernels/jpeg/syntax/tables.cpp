#include "kernels/jpeg/syntax/tables.hpp"

#include <algorithm>
#include <initializer_list>
#include <numeric>

namespace cudaimage::jpeg {
namespace {

constexpr std::array<QuantTable, 2> kQuantTables = {{
    {16, 11, 10, 16, 24,  40,  51,  61,   //
     12, 12, 14, 19, 26,  58,  60,  55,   //
     14, 13, 16, 24, 40,  57,  69,  56,   //
     14, 17, 22, 29, 51,  87,  80,  62,   //
     18, 22, 37, 56, 68,  109, 103, 77,   //
     24, 35, 55, 64, 81,  104, 113, 92,   //
     49, 64, 78, 87, 103, 121, 120, 101,  //
     72, 92, 95, 98, 112, 100, 103, 99},
    {17, 18, 24, 47, 99, 99, 99, 99,  //
     18, 21, 26, 66, 99, 99, 99, 99,  //
     24, 26, 56, 99, 99, 99, 99, 99,  //
     47, 66, 99, 99, 99, 99, 99, 99,  //
     99, 99, 99, 99, 99, 99, 99, 99,  //
     99, 99, 99, 99, 99, 99, 99, 99,  //
     99, 99, 99, 99, 99, 99, 99, 99,  //
     99, 99, 99, 99, 99, 99, 99, 99},
}};

constexpr std::array<HuffmanSpec, 2> kDcTables = {{
    {{0, 1, 5, 1, 1, 1, 1, 1, 1}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}},
    {{0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}},
}};

// In both AC tables, every (run, size) symbol without a shorter code has one of 16 bits, in ascending order.
constexpr HuffmanSpec ac_table(std::array<uint8_t, kMaxCodeLength> counts,
                               std::initializer_list<uint8_t> shorter) {
  constexpr int kLargestSize = 10;
  HuffmanSpec spec{counts, {}};
  auto next = std::copy(shorter.begin(), shorter.end(), spec.symbols.begin());
  for (int run = 0; run < 16; ++run) {
    for (int size = 1; size <= kLargestSize; ++size) {
      const uint8_t symbol = run << 4 | size;
      if (std::find(shorter.begin(), shorter.end(), symbol) == shorter.end()) *next++ = symbol;
    }
  }
  return spec;
}

constexpr std::array<HuffmanSpec, 2> kAcTables = {
    ac_table({0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125},
             {0x01, 0x02, 0x03, 0x00, 0x04, 0x11, 0x05, 0x12, 0x21, 0x31, 0x41, 0x06, 0x13,
              0x51, 0x61, 0x07, 0x22, 0x71, 0x14, 0x32, 0x81, 0x91, 0xA1, 0x08, 0x23, 0x42,
              0xB1, 0xC1, 0x15, 0x52, 0xD1, 0xF0, 0x24, 0x33, 0x62, 0x72, 0x82}),
    ac_table({0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119},
             {0x00, 0x01, 0x02, 0x03, 0x11, 0x04, 0x05, 0x21, 0x31, 0x06, 0x12, 0x41, 0x51, 0x07, 0x61,
              0x71, 0x13, 0x22, 0x32, 0x81, 0x08, 0x14, 0x42, 0x91, 0xA1, 0xB1, 0xC1, 0x09, 0x23, 0x33,
              0x52, 0xF0, 0x15, 0x62, 0x72, 0xD1, 0x0A, 0x16, 0x24, 0x34, 0xE1, 0x25, 0xF1}),
};

}  // namespace

int HuffmanSpec::symbol_count() const { return std::accumulate(counts.begin(), counts.end(), 0); }

const QuantTable& standard_quant_table(int slot) { return kQuantTables.at(slot); }
const HuffmanSpec& standard_dc_table(int slot) { return kDcTables.at(slot); }
const HuffmanSpec& standard_ac_table(int slot) { return kAcTables.at(slot); }

}  // namespace cudaimage::jpeg
