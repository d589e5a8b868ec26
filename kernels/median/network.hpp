// Selection networks, built at compile time for both backends.
//
// A network works on Lanes: a register of samples from unrelated windows. It needs lesser() and greater() of
// two Lanes, and greater_beside() and middle_beside(), which pick the value that is left once the extremes
// are known. Whole merges are written down, and the compiler drops the steps that no median depends on.
#pragma once

#include <utility>

#include "kernels/core/math.hpp"

// Forced inlining keeps a kernel's runs in registers, but takes a sanitized host build a minute.
#ifdef __CUDACC__
#define CUDAIMAGE_NETWORK CUDAIMAGE_HOST_DEVICE
#elif !defined(CUDAIMAGE_NETWORK)
#define CUDAIMAGE_NETWORK inline
#endif

namespace cudaimage::network {

template <class Lanes, int kSize>
struct Run {
  Lanes items[kSize > 0 ? kSize : 1];
};

// Leaves the lesser of two wires' values on `low`.
struct Exchange {
  int low, high;
};

// Batcher's odd-even merge of two sorted runs of any lengths, which lie on consecutive wires.
template <int kLeft, int kRight>
struct MergePlan {
  static constexpr int kWires = kLeft + kRight;

  struct Wires {
    int numbers[kWires] = {};
    int count = 0;

    constexpr void add(int number) { numbers[count++] = number; }
    constexpr Wires every_other(int first) const {
      Wires part;
      for (int index = first; index < count; index += 2) part.add(numbers[index]);
      return part;
    }
  };

  Exchange exchanges[4 * kWires] = {};  // enough for 256 wires
  int exchange_count = 0;
  Wires result;  // from the least value up

  constexpr MergePlan() {
    Wires left, right;
    for (int wire = 0; wire < kWires; ++wire) (wire < kLeft ? left : right).add(wire);
    result = merge(left, right);
  }

  // nvcc 12.0 loses a local variable across a recursive call, so this has none.
  constexpr Wires merge(const Wires& left, const Wires& right) {
    if (left.count == 0 || right.count == 0) return left.count == 0 ? right : left;
    if (left.count == 1 && right.count == 1) return exchange({}, left.numbers[0], right.numbers[0]);
    return interleave(
        {merge(left.every_other(0), right.every_other(0)), merge(left.every_other(1), right.every_other(1))});
  }

  struct Halves {
    Wires evens, odds;
  };

  constexpr Wires interleave(const Halves& halves) {
    const Wires &evens = halves.evens, &odds = halves.odds;
    Wires merged;
    merged.add(evens.numbers[0]);
    for (int index = 0; index < odds.count && index + 1 < evens.count; ++index) {
      merged = exchange(merged, odds.numbers[index], evens.numbers[index + 1]);
    }
    const Wires& longer = evens.count > odds.count ? evens : odds;
    if (merged.count < evens.count + odds.count) merged.add(longer.numbers[longer.count - 1]);
    return merged;
  }

  constexpr Wires exchange(Wires merged, int low, int high) {
    exchanges[exchange_count++] = {low, high};
    merged.add(low);
    merged.add(high);
    return merged;
  }
};

template <int kLeft, int kRight>
inline constexpr MergePlan<kLeft, kRight> kMergePlan;

// Every other exchange leaves the choice of how to find the greater value to the Lanes.
template <int kStep, int kLow, int kHigh, class Lanes>
CUDAIMAGE_NETWORK void exchange(Lanes* wires) {
  const Lanes low = wires[kLow], high = wires[kHigh];
  wires[kLow] = lesser(low, high);
  if constexpr (kStep % 2 == 1) {
    wires[kHigh] = greater(low, high);
  } else {
    wires[kHigh] = greater_beside(low, high, wires[kLow]);
  }
}

template <int kCount>
using Indices = std::make_integer_sequence<int, kCount>;

// Parameter packs, not loops: unrolling thousands of small loops takes nvcc many times as long.
template <int kLeft, int kRight, class Lanes, int... kSteps, int... kWires>
CUDAIMAGE_NETWORK Run<Lanes, kLeft + kRight> follow_plan(const Lanes* left, const Lanes* right,
                                                         std::integer_sequence<int, kSteps...>,
                                                         std::integer_sequence<int, kWires...>) {
  Lanes wires[] = {(kWires < kLeft ? left : right)[kWires < kLeft ? kWires : kWires - kLeft]...};
  (exchange<kSteps, kMergePlan<kLeft, kRight>.exchanges[kSteps].low,
            kMergePlan<kLeft, kRight>.exchanges[kSteps].high>(wires),
   ...);
  return {{wires[std::integral_constant<int, kMergePlan<kLeft, kRight>.result.numbers[kWires]>::value]...}};
}

template <class Lanes, int kLeft, int kRight>
CUDAIMAGE_NETWORK Run<Lanes, kLeft + kRight> merge(const Run<Lanes, kLeft>& left,
                                                   const Run<Lanes, kRight>& right) {
  if constexpr (kLeft == 0) {
    return right;
  } else {
    return follow_plan<kLeft, kRight>(left.items, right.items,
                                      Indices<kMergePlan<kLeft, kRight>.exchange_count>(),
                                      Indices<kLeft + kRight>());
  }
}

template <int kSize, class Lanes>
CUDAIMAGE_NETWORK Run<Lanes, kSize> sorted(const Lanes* items) {
  if constexpr (kSize == 1) {
    return {{items[0]}};
  } else if constexpr (kSize == 3) {
    // Four instructions where they take three operands, against six for three exchanges.
    const Lanes first = items[0], second = items[1], third = items[2];
    const Lanes least = lesser(lesser(first, second), third);
    const Lanes greatest = greater(greater(first, second), third);
    return {{least, middle_beside(first, second, third, least, greatest), greatest}};
  } else {
    constexpr int kHead = kSize % 3 == 0 ? 3 : kSize / 2;
    return merge(sorted<kHead>(items), sorted<kSize - kHead>(items + kHead));
  }
}

template <int kCount, class Lanes, int kSize>
CUDAIMAGE_NETWORK Run<Lanes, kCount * kSize> merge_all(const Run<Lanes, kSize>* runs) {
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
CUDAIMAGE_NETWORK auto candidates(const Run<Lanes, kSize>& run) {
  constexpr int kKept = kSize < kUnseen + 1 ? kSize : kUnseen + 1;
  Run<Lanes, kKept> kept{};
#pragma unroll
  for (int index = 0; index < kKept; ++index) kept.items[index] = run.items[(kSize - kKept) / 2 + index];
  return kept;
}

// The median of a window, from the candidates among all its rows but one, and that row.
template <class Lanes, int kWidth>
CUDAIMAGE_NETWORK Lanes finish(const Run<Lanes, kWidth + 1>& rest, const Run<Lanes, kWidth>& row) {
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
CUDAIMAGE_NETWORK Run<Lanes, kCount> column_medians(const Run<Lanes, kWidth>* rows) {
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
