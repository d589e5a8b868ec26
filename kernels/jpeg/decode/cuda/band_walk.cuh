// One thread's walk through the blocks of an AC scan. Other threads have decoded a symbol at every bit for
// it, and have described its blocks.
#pragma once

#include "kernels/jpeg/decode/progression.hpp"

namespace cudaimage::jpeg {

// What a walk needs to know of a block.
struct alignas(4) BlockSteps {
  uint8_t corrections_before[kBlockSize];  // the nth zero of the band, from 1
  uint8_t zeros, corrections;
  uint8_t last_zero;  // after which the band ends without a code; 0 if its last coefficient is not zero

  __device__ void describe(Mask nonzero, const Band& band) {
    uint32_t zero = 0, passed = 0;
    corrections_before[0] = 0;
    Mask rest = nonzero >> band.first;
    for (int index = band.first; index <= band.last; ++index, rest >>= 1) {
      passed += rest & 1;
      if ((rest & 1) == 0) corrections_before[++zero] = passed;
    }
    zeros = zero;
    corrections = passed;
    last_zero = (nonzero >> band.last & 1) != 0 ? 0 : zero;
  }
};

// What a symbol would be that starts at some bit.
struct alignas(4) Decoded {
  static constexpr uint8_t kEndOfBand = 128, kUnknown = 192;  // as advances

  uint8_t advance, length;
  uint16_t run;  // of an end-of-band code, without its own block

  __device__ static Decoded of(Symbol symbol, uint32_t window) {
    const bool ends = symbol.advance() == Symbol::kEndOfBlock;
    const bool is_unsound = ends ? symbol.invalid() : symbol.advance() > Symbol::kWrongSize;
    return {uint8_t(is_unsound ? kUnknown : (ends ? kEndOfBand : symbol.advance())), uint8_t(symbol.length()),
            uint16_t(ends ? symbol.band_run(window) - 1 : 0)};
  }
};

// A symbol and the correction bits behind it are shorter.
inline constexpr uint32_t kLongestSymbolStep = 96;

// `decoded` begins at `first_bit`, and has kBits entries and then kLongestSymbolStep unknown ones. From one
// symbol to the next are two loads and two additions. Calls note_start(block, state) for each block. It stops
// before a block that is corrupt or that leaves the decoded bits, and returns that.
template <uint32_t kBits, class NoteStart>
__device__ uint32_t walk_decoded(const Decoded* decoded, uint32_t first_bit, const BlockSteps* all_steps,
                                 BandState& state, uint32_t block, uint32_t end, NoteStart note_start) {
  uint32_t offset = state.bit - first_bit, run = state.run;
  for (; block < end && offset < kBits; ++block) {
    note_start(block, BandState{first_bit + offset, run});
    const BlockSteps& steps = all_steps[block];
    const uint32_t corrections = steps.corrections, last_zero = steps.last_zero;
    const uint32_t limit = steps.zeros + (last_zero == 0);
    if (run > 0) {
      offset += corrections;
      --run;
      continue;
    }
    const Decoded *symbols_end = decoded + offset,
                  *next = symbols_end;  // the first is without correction bits
    uint32_t zero = next->advance;
    while (zero < limit) {
      symbols_end += next->length;
      next = symbols_end + steps.corrections_before[zero];
      zero += next->advance;
    }
    if (next->advance != Decoded::kEndOfBand && zero != last_zero) break;
    run = next->run;
    offset = static_cast<uint32_t>(symbols_end - decoded) + next->length + corrections;
  }
  state = {first_bit + offset, run};
  return block;
}

}  // namespace cudaimage::jpeg
