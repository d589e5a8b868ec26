#pragma once

#include <cstdint>
#include <cstring>
#include <limits>

namespace cudaimage {

// The bits that are set in every one of `count` words, which need no alignment. It tells whether pixels are
// opaque, in a loop that vectorises.
template <class Word>
[[gnu::always_inline]] inline Word common_bits(const uint8_t* words, int count) {
  Word bits = std::numeric_limits<Word>::max();
  for (int index = 0; index < count; ++index) {
    Word word = 0;
    std::memcpy(&word, words + index * sizeof(Word), sizeof(Word));
    bits &= word;
  }
  return bits;
}

}  // namespace cudaimage
