// Decodes blocks from a known position. The kernels and the CPU backend share this.
#pragma once

#include "kernels/jpeg/decode/code_table.hpp"

namespace cudaimage::jpeg {

inline constexpr uint32_t kWordBits = 32;

// Data is kept in little-endian words with the first bit on top. This is where its byte `offset` lies.
CUDAIMAGE_HOST_DEVICE uint32_t byte_in_words(uint32_t offset) { return offset ^ 3; }

// The 32 bits that start `bit` modulo 32 bits into `first`.
CUDAIMAGE_HOST_DEVICE uint32_t bits_at(uint32_t first, uint32_t second, uint32_t bit) {
#ifdef __CUDA_ARCH__
  return __funnelshift_l(second, first, bit);
#else
  return static_cast<uint32_t>((uint64_t{first} << kWordBits | second) << bit % kWordBits >> kWordBits);
#endif
}

// The unstuffed data of a restart interval. Zeros fill its last word.
struct IntervalData {
  const uint32_t* words;
  uint32_t bits;

  CUDAIMAGE_HOST_DEVICE uint32_t word_count() const { return divide_up(bits, kWordBits); }

  // The 32 bits from `bit` on. Past the end they are zeros, as in libjpeg.
  CUDAIMAGE_HOST_DEVICE uint32_t window(uint32_t bit) const {
    const uint32_t word = bit / kWordBits, count = word_count();
    return bits_at(word < count ? words[word] : 0, word + 1 < count ? words[word + 1] : 0, bit);
  }
};

// A symbol, and the 32 bits that start with it.
struct Code {
  Symbol symbol;
  uint32_t window;
};

// Past the end of the data it reads zeros, as libjpeg does; but it loads the words there, so they must exist.
class WordBits {
 public:
  CUDAIMAGE_HOST_DEVICE WordBits(const IntervalData& data, uint32_t position)
      : words_(data.words),
        word_count_(data.word_count()),
        next_word_(position / kWordBits),
        bit_(position),
        fetched_(words_[next_word_]) {
    refill();
    refill();
  }

  CUDAIMAGE_HOST_DEVICE Code take(const CodeTables& tables, uint32_t table) {
    const uint32_t window = bits_at(current_, following_, bit_);
    const Symbol symbol = tables.find(table, window);
    const uint32_t before = bit_;
    bit_ += symbol.packed;
    if ((before ^ bit_) & kWordBits) refill();
    return {symbol, window};
  }

  CUDAIMAGE_HOST_DEVICE uint64_t position() const {
    return uint64_t{next_word_ - 2} * kWordBits + bit_ % kWordBits;
  }

 private:
  // The word that is loaded here is not needed for the next symbol, so that one does not wait for it.
  CUDAIMAGE_HOST_DEVICE void refill() {
    current_ = following_;
    following_ = next_word_ < word_count_ ? fetched_ : 0;
    fetched_ = words_[++next_word_];
  }

  const uint32_t* words_;
  uint32_t word_count_, next_word_;
  uint32_t bit_;  // only the six lowest bits mean anything
  uint32_t fetched_, current_ = 0, following_ = 0;
};

// `Bits` is like WordBits.
template <class Bits>
class BasicBlockReader : public Bits {
 public:
  static constexpr uint32_t kMostWordsInBlock = kBlockSize + 2;  // with those that it loads ahead

  using Bits::Bits;

  // Returns the difference from the last DC coefficient.
  CUDAIMAGE_HOST_DEVICE int read_dc(const CodeTables& tables, uint32_t pair) {
    const Code code = this->take(tables, CodeTables::dc_table(pair));
    corrupt_ |= code.symbol.invalid();
    return code.symbol.value(code.window);
  }

  // Calls store(zigzag index, value) for each coefficient that is not zero, and for a few that are.
  template <class Store>
  CUDAIMAGE_HOST_DEVICE void read_ac(const CodeTables& tables, uint32_t pair, Store store) {
    constexpr int kLast = kBlockSize - 1;
    const uint32_t table = CodeTables::ac_table(pair);
    int index = 0;
    Symbol symbol{};
    do {
      const Code code = this->take(tables, table);
      symbol = code.symbol;
      index += symbol.advance();
      store(index < kLast ? index : kLast, symbol.value(code.window));
    } while (index < kLast);
    corrupt_ |= symbol.invalid() || (index > kLast && symbol.value_bits() > 0);
  }

  CUDAIMAGE_HOST_DEVICE bool corrupt() const { return corrupt_; }

 private:
  bool corrupt_ = false;
};

using BlockReader = BasicBlockReader<WordBits>;

}  // namespace cudaimage::jpeg
