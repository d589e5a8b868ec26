// Selection networks, built by template recursion for both backends.
//
// A network works on Lanes: a register of samples from unrelated windows. It needs lesser() and greater() of
// two Lanes, and ^. Whole merges are written down, and the compiler drops the comparisons that no median
// depends on.
#pragma once

#include "kernels/core/math.hpp"

namespace cudaimage::network {

template <class Lanes, int kSize>
struct Run {
  Lanes items[kSize > 0 ? kSize : 1];
};

template <int kFirst, int kCount, int kStep = 1, class Lanes, int kSize>
CUDAIMAGE_HOST_DEVICE Run<Lanes, kCount> slice(const Run<Lanes, kSize>& run) {
  Run<Lanes, kCount> part{};
#pragma unroll
  for (int index = 0; index < kCount; ++index) part.items[index] = run.items[kFirst + index * kStep];
  return part;
}

// Batcher's odd-even merge of two sorted runs of any lengths.
template <class Lanes, int kLeft, int kRight>
CUDAIMAGE_HOST_DEVICE Run<Lanes, kLeft + kRight> merge(const Run<Lanes, kLeft>& left,
                                                       const Run<Lanes, kRight>& right) {
  if constexpr (kLeft == 0) {
    return right;
  } else if constexpr (kRight == 0) {
    return left;
  } else if constexpr (kLeft == 1 && kRight == 1) {
    return {{lesser(left.items[0], right.items[0]), greater(left.items[0], right.items[0])}};
  } else {
    constexpr int kOdds = kLeft / 2 + kRight / 2;
    constexpr int kEvens = kLeft + kRight - kOdds;
    constexpr int kExchanges = kOdds < kEvens ? kOdds : kOdds - 1;
    const auto evens = merge(slice<0, (kLeft + 1) / 2, 2>(left), slice<0, (kRight + 1) / 2, 2>(right));
    const auto odds = merge(slice<1, kLeft / 2, 2>(left), slice<1, kRight / 2, 2>(right));
    Run<Lanes, kLeft + kRight> merged;
    merged.items[0] = evens.items[0];
    merged.items[kLeft + kRight - 1] = kEvens > kOdds ? evens.items[kEvens - 1] : odds.items[kOdds - 1];
#pragma unroll
    for (int index = 0; index < kExchanges; ++index) {
      merged.items[2 * index + 1] = lesser(odds.items[index], evens.items[index + 1]);
      merged.items[2 * index + 2] = greater(odds.items[index], evens.items[index + 1]);
    }
    return merged;
  }
}

template <class Lanes, int kSize>
CUDAIMAGE_HOST_DEVICE Run<Lanes, kSize> sort(const Run<Lanes, kSize>& run) {
  if constexpr (kSize == 1) {
    return run;
  } else if constexpr (kSize == 3) {
    // Four instructions where they take three operands, against six for three exchanges.
    const auto& [first, second, third] = run.items;
    const Lanes least = lesser(lesser(first, second), third);
    const Lanes greatest = greater(greater(first, second), third);
    return {{least, first ^ second ^ third ^ least ^ greatest, greatest}};
  } else {
    constexpr int kHead = kSize % 3 == 0 ? 3 : kSize / 2;
    return merge(sort(slice<0, kHead>(run)), sort(slice<kHead, kSize - kHead>(run)));
  }
}

template <int kCount, class Lanes, int kSize>
CUDAIMAGE_HOST_DEVICE Run<Lanes, kCount * kSize> merge_all(const Run<Lanes, kSize>* runs) {
  if constexpr (kCount == 0) {
    return {};
  } else if constexpr (kCount == 1) {
    return runs[0];
  } else {
    return merge(merge_all<kCount / 2>(runs), merge_all<kCount - kCount / 2>(runs + kCount / 2));
  }
}

// The middle of a sorted run: what can still be the median while kUnseen samples of the window are to come.
template <int kUnseen, class Lanes, int kSize>
CUDAIMAGE_HOST_DEVICE auto candidates(const Run<Lanes, kSize>& run) {
  constexpr int kKept = kSize < kUnseen + 1 ? kSize : kUnseen + 1;
  return slice<(kSize - kKept) / 2, kKept>(run);
}

// The median of a window, from the candidates among all its rows but one, and that row.
template <class Lanes, int kWidth>
CUDAIMAGE_HOST_DEVICE Lanes finish(const Run<Lanes, kWidth + 1>& rest, const Run<Lanes, kWidth>& row) {
  Lanes median = rest.items[kWidth];
#pragma unroll
  for (int index = 0; index < kWidth; ++index) {
    median = lesser(median, greater(rest.items[index], row.items[kWidth - 1 - index]));
  }
  return median;
}

inline constexpr int kWindowsInGroup = 4;

// The medians of kCount windows, each one row below the last, from the kCount + 2 * kRadiusY sorted rows that
// they cover. Neighbours share nearly all the work: rows are merged in pairs once, then what four windows
// have in common, then what two have.
template <int kRadiusY, int kCount, class Lanes, int kWidth>
CUDAIMAGE_HOST_DEVICE Run<Lanes, kCount> column_medians(const Run<Lanes, kWidth>* rows) {
  static_assert(kCount % kWindowsInGroup == 0);
  Run<Lanes, kCount> medians;
  if constexpr (kRadiusY == 0) {
#pragma unroll
    for (int window = 0; window < kCount; ++window) medians.items[window] = rows[window].items[kWidth / 2];
  } else {
    constexpr int kPairs = kCount / 2 + kRadiusY - 1;
    Run<Lanes, 2 * kWidth> pairs[kPairs];
#pragma unroll
    for (int pair = 0; pair < kPairs; ++pair) pairs[pair] = merge(rows[2 * pair + 1], rows[2 * pair + 2]);
#pragma unroll
    for (int group = 0; group < kCount; group += kWindowsInGroup) {
      const auto of_four = candidates<3 * kWidth>(merge_all<kRadiusY - 1>(pairs + group / 2 + 1));
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int window = group + 2 * half;
        const auto of_two = candidates<kWidth>(merge(of_four, pairs[group / 2 + half * kRadiusY]));
        medians.items[window] = finish(of_two, rows[window]);
        medians.items[window + 1] = finish(of_two, rows[window + 2 * kRadiusY + 1]);
      }
    }
  }
  return medians;
}

}  // namespace cudaimage::network
