// Reads unstuffed data, which is kept as 32-bit words with the first bit on top.
#pragma once

#include "kernels/jpeg/decode/code_table.hpp"

namespace cudaimage::jpeg {

inline constexpr uint32_t kWordBits = 32;

// Where byte `offset` of the data lies among the bytes of the little-endian words.
CUDAIMAGE_HOST_DEVICE uint32_t byte_in_words(uint32_t offset) { return offset ^ 3; }

// `Words` has next(), which returns one word after another.
template <class Words>
class BitReader {
 public:
  static constexpr uint32_t kWordsAhead = 3;  // taken from `Words`, counting the current one

  CUDAIMAGE_HOST_DEVICE BitReader(const Words& words, uint32_t bit)
      : words_(words),
        bit_(bit),
        current_(words_.next()),
        following_(words_.next()),
        fetched_(words_.next()) {}

  // The next 32 bits.
  CUDAIMAGE_HOST_DEVICE uint32_t window() const {
#ifdef __CUDA_ARCH__
    return __funnelshift_l(following_, current_, bit_);
#else
    return static_cast<uint32_t>((uint64_t{current_} << kWordBits | following_) << bit() >> kWordBits);
#endif
  }

  // The word that is loaded here is not needed for the next symbol, so that one does not wait for it.
  CUDAIMAGE_HOST_DEVICE void skip(Symbol symbol) {
    const uint32_t before = bit_;
    bit_ += symbol.packed;
    if ((before ^ bit_) & kWordBits) {
      current_ = following_;
      following_ = fetched_;
      fetched_ = words_.next();
    }
  }

  CUDAIMAGE_HOST_DEVICE uint32_t bit() const { return bit_ % kWordBits; }  // in the current word
  CUDAIMAGE_HOST_DEVICE const Words& words() const { return words_; }

 private:
  Words words_;
  uint32_t bit_;  // only the six lowest bits mean anything
  uint32_t current_, following_, fetched_;
};

}  // namespace cudaimage::jpeg
