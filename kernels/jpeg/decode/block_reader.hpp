// Decodes blocks from a known position, and judges damage. The kernels and the CPU backend share this.
#pragma once

#include "kernels/jpeg/decode/bit_reader.hpp"
#include "kernels/jpeg/decode/findings.hpp"

namespace cudaimage::jpeg {

// The unstuffed data of a restart interval. Zeros fill its last word.
struct IntervalData {
  const uint32_t* words;
  uint32_t bits;

  CUDAIMAGE_HOST_DEVICE uint32_t word_count() const { return divide_up(bits, kWordBits); }
};

// Past the end of the data it reads zeros, as libjpeg does.
class BlockReader {
 public:
  CUDAIMAGE_HOST_DEVICE BlockReader(const IntervalData& data, uint32_t position)
      : reader_({data.words, position / kWordBits, data.word_count()}, position) {}

  // Returns the difference from the last DC coefficient.
  CUDAIMAGE_HOST_DEVICE int read_dc(const CodeTables& tables, int pair) {
    const uint32_t window = reader_.window();
    const Symbol symbol = tables.find(pair * CodeTables::kPairEntries, window);
    reader_.skip(symbol);
    corrupt_ |= symbol.invalid();
    return symbol.value(window);
  }

  // Calls store(zigzag index, value) for each coefficient that is not zero, and for a few that are.
  template <class Store>
  CUDAIMAGE_HOST_DEVICE void read_ac(const CodeTables& tables, int pair, Store store) {
    constexpr int kLast = kBlockSize - 1;
    int index = 0;
    Symbol symbol{};
    do {
      const uint32_t window = reader_.window();
      symbol = tables.find(pair * CodeTables::kPairEntries + kLookupEntries, window);
      reader_.skip(symbol);
      index += symbol.advance();
      store(index < kLast ? index : kLast, symbol.value(window));
    } while (index < kLast);
    corrupt_ |= symbol.invalid() || (index > kLast && symbol.value_bits() > 0);
  }

  CUDAIMAGE_HOST_DEVICE bool corrupt() const { return corrupt_; }

  CUDAIMAGE_HOST_DEVICE uint64_t position() const {
    return uint64_t{reader_.words().index - BitReader<Words>::kWordsAhead} * kWordBits + reader_.bit();
  }

 private:
  struct Words {
    const uint32_t* words;
    uint32_t index, count;

    CUDAIMAGE_HOST_DEVICE uint32_t next() {
      const uint32_t word = index < count ? words[index] : 0;
      ++index;
      return word;
    }
  };

  BitReader<Words> reader_;
  bool corrupt_ = false;
};

// Bytes after an interval's last block are either a camera's habit or the sign of a corrupt scan that
// happened to end early. Encoders fill the last byte with ones, or a few with zeros; a mix tells of damage.
CUDAIMAGE_HOST_DEVICE void judge_interval_end(const IntervalData& data, uint32_t end_of_blocks,
                                              Findings& findings) {
  if (data.bits - end_of_blocks < 8) return;
  const uint32_t padding_mask = (1U << (8 - end_of_blocks % 8) % 8) - 1;
  const uint32_t padding =
      reinterpret_cast<const uint8_t*>(data.words)[byte_in_words(end_of_blocks / 8)] & padding_mask;
  findings.add(padding == padding_mask || padding == 0 ? Finding::SpareBytes : Finding::EndsOutOfStep);
}

}  // namespace cudaimage::jpeg
