// The arithmetic of progressive scans (T.81, annex G), which the kernels and the CPU backend share.
//
// Coefficients are numbered in zigzag order, and a mask has a bit for each. Damage is treated as in libjpeg.
#pragma once

#include <bit>

#include "kernels/jpeg/decode/interval_end.hpp"
#include "kernels/jpeg/syntax/frame.hpp"

namespace cudaimage::jpeg {

using Mask = uint64_t;

CUDAIMAGE_HOST_DEVICE int count_of(Mask mask) {
#ifdef __CUDA_ARCH__
  return __popcll(mask);
#else
  return std::popcount(mask);
#endif
}

CUDAIMAGE_HOST_DEVICE int first_of(Mask mask) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(mask)) - 1;
#else
  return std::countr_zero(mask);
#endif
}

CUDAIMAGE_HOST_DEVICE Mask mask_of(const Band& band) {
  return ~Mask{0} << band.first & ~Mask{0} >> (kBlockSize - 1 - band.last);
}

CUDAIMAGE_HOST_DEVICE Mask with_coefficient(Mask nonzero, int index, int16_t value) {
  return (nonzero & ~(Mask{1} << index)) | Mask{value != 0} << index;
}

// Where an AC scan stands between two blocks.
struct alignas(8) BandState {
  uint32_t bit;
  uint32_t run;  // blocks that an end-of-band code still covers

  bool operator==(const BandState&) const = default;
};

// One interval of an AC scan.
struct BandReader {
  IntervalData data;
  CodeTables tables;
  Band band;
  BandState state{};
  bool corrupt = false;

  CUDAIMAGE_HOST_DEVICE bool ran_out() const { return state.bit > data.bits; }

  // After the interval's last block. An end-of-band run that goes on shows blocks in the wrong places too.
  CUDAIMAGE_HOST_DEVICE void judge_end(Findings& findings) const {
    if (state.run > 0) findings.add(Finding::BlocksLeftOver);
    judge_spare_bytes(data, state.bit, findings);
  }

  // A block of a first scan. Calls store(index, value), perhaps for an index past the band.
  template <class Store>
  CUDAIMAGE_HOST_DEVICE void read_first(Store store) {
    for (int index = band.first; state.run == 0 && index <= band.last;) {
      const Code code = next_code();
      if (state.run > 0) break;
      index += code.symbol.advance();
      if (code.symbol.value_bits() == 0) continue;
      store(index <= kBlockSize ? index - 1 : kBlockSize - 1,
            static_cast<int16_t>(code.symbol.value(code.window) * (1 << band.low_bit)));
    }
    if (state.run > 0) --state.run;
  }

  // A block of a refinement. Calls correct(mask, bit) for coefficients that were not zero, whose bits follow
  // one another from `bit` on, and place(index, value) for each new one.
  template <class Correct, class Place>
  CUDAIMAGE_HOST_DEVICE void read_refinement(Mask nonzero, Correct correct, Place place) {
    const auto pass = [&](Mask passed) {
      correct(passed, state.bit);
      state.bit += count_of(passed);
    };
    Mask zeros = mask_of(band) & ~nonzero, others = mask_of(band) & nonzero;
    while (state.run == 0 && (zeros | others) != 0) {
      const Code code = next_code();
      if (state.run > 0) break;
      corrupt |= code.symbol.advance() > Symbol::kWrongSize;
      for (int skipped = (code.symbol.advance() - 1) % Symbol::kWrongSize; skipped > 0; --skipped)
        zeros &= zeros - 1;
      const int index = zeros != 0 ? first_of(zeros) : clamp(band.last + 1, 0, kBlockSize - 1);
      const Mask passed = others & (zeros ^ (zeros - 1));
      pass(passed);
      others ^= passed;
      zeros &= zeros - 1;
      if (code.symbol.value_bits() > 0)
        place(index, static_cast<int16_t>(code.symbol.value(code.window) * (1 << band.low_bit)));
    }
    if (state.run == 0) return;
    pass(others);
    --state.run;
  }

  // The same on a block whose coefficients lie kStep apart. Both keep `nonzero` true to it.
  template <int kStep>
  CUDAIMAGE_HOST_DEVICE void decode_into(int16_t* coefficients, Mask& nonzero) {
    const auto store = [&](int index, int16_t value) {
      coefficients[index * kStep] = value;
      nonzero = with_coefficient(nonzero, index, value);
    };
    if (!band.refines) return read_first(store);
    const int step = 1 << band.low_bit;
    const auto correct = [&](Mask passed, uint32_t bit) {
      for (uint32_t window = 0, left = 0; passed != 0; passed &= passed - 1, window <<= 1, --left, ++bit) {
        if (left == 0) window = data.window(bit), left = kWordBits;
        int16_t& coefficient = coefficients[first_of(passed) * kStep];
        // Without a branch, since no processor can predict these bits.
        const int growth = (static_cast<int32_t>(window) >> 31) & step & ~coefficient;
        coefficient = static_cast<int16_t>(coefficient + growth * (coefficient >> 15 | 1));
      }
    };
    read_refinement(nonzero, correct, store);
  }

 private:
  CUDAIMAGE_HOST_DEVICE Code next_code() {
    const uint32_t window = data.window(state.bit);
    const Symbol symbol = tables.find(0, window);
    state.bit += symbol.length();
    corrupt |= symbol.invalid();
    if (symbol.advance() == Symbol::kEndOfBlock) state.run = symbol.band_run(window);
    return {symbol, window};
  }
};

}  // namespace cudaimage::jpeg
