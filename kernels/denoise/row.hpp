// A short row of floats with arithmetic on all of them: a vector on a CPU, and one thread's registers on a
// GPU.
#pragma once

#include <cmath>
#include <cstring>
#include <utility>

#include "kernels/core/floats.hpp"

namespace cudaimage::denoising {

#ifdef __CUDACC__

template <int kLength>
struct alignas(4 * kLength < 16 ? 4 * kLength : 16) Row {
  float lanes[kLength];

  CUDAIMAGE_HOST_DEVICE float& operator[](int lane) { return lanes[lane]; }
  CUDAIMAGE_HOST_DEVICE float operator[](int lane) const { return lanes[lane]; }

  template <class Value>
  static CUDAIMAGE_HOST_DEVICE Row of(Value value) {
    Row row;
    CUDAIMAGE_UNROLL
    for (int lane = 0; lane < kLength; ++lane) row[lane] = value(lane);
    return row;
  }
};

#define CUDAIMAGE_ROW_OPERATOR(sign)                                         \
  template <int kLength>                                                     \
  CUDAIMAGE_HOST_DEVICE auto operator sign(Row<kLength> a, Row<kLength> b) { \
    return a.of([&](int lane) { return a[lane] sign b[lane]; });             \
  }                                                                          \
  template <int kLength>                                                     \
  CUDAIMAGE_HOST_DEVICE auto operator sign(Row<kLength> a, float b) {        \
    return a.of([&](int lane) { return a[lane] sign b; });                   \
  }
CUDAIMAGE_ROW_OPERATOR(+)
CUDAIMAGE_ROW_OPERATOR(-)
CUDAIMAGE_ROW_OPERATOR(*)
#undef CUDAIMAGE_ROW_OPERATOR

// The lanes of `b` are numbered after those of `a`.
template <int... kLanes, int kLength>
CUDAIMAGE_HOST_DEVICE Row<sizeof...(kLanes)> shuffled(Row<kLength> a, Row<kLength> b) {
  return {{(kLanes < kLength ? a : b)[kLanes % kLength]...}};
}

template <int kLength>
CUDAIMAGE_HOST_DEVICE Row<kLength> larger(Row<kLength> a, Row<kLength> b) {
  return a.of([&](int lane) { return fmaxf(a[lane], b[lane]); });
}

template <int kLength>
CUDAIMAGE_HOST_DEVICE Row<kLength> smaller(Row<kLength> a, Row<kLength> b) {
  return a.of([&](int lane) { return fminf(a[lane], b[lane]); });
}

template <int kLength>
CUDAIMAGE_HOST_DEVICE Row<kLength> clamped(Row<kLength> row, float most) {
#ifdef __CUDA_ARCH__
  if (most == 1) return row.of([&](int lane) { return __saturatef(row[lane]); });
#endif
  return row.of([&](int lane) { return fminf(fmaxf(row[lane], 0), most); });
}

template <int kLength>
CUDAIMAGE_HOST_DEVICE Row<kLength> reciprocals(Row<kLength> row) {
  return row.of([&](int lane) { return reciprocal(row[lane]); });
}

template <class Values>
CUDAIMAGE_HOST_DEVICE Values load_row(const float* from) {
  return Values::of([&](int lane) { return from[lane]; });
}

template <int kLength>
CUDAIMAGE_HOST_DEVICE void store_row(float* to, Row<kLength> row) {
  CUDAIMAGE_UNROLL
  for (int lane = 0; lane < kLength; ++lane) to[lane] = row[lane];
}

// A load and a conversion for each sample would keep the load unit busier than the arithmetic, so this reads
// pairs of samples. `from` is aligned to a pair.
template <class Sample>
CUDAIMAGE_HOST_DEVICE Row<4> load_samples(const Sample* from) {
  using Pair = std::conditional_t<sizeof(Sample) == 1, uint16_t, uint32_t>;
  return Row<4>::of([&](int lane) {
    const unsigned pair = reinterpret_cast<const Pair*>(from)[lane / 2];
#ifdef __CUDA_ARCH__
    const unsigned selector = sizeof(Sample) == 1 ? 0x7440 + lane % 2 : 0x7410 + lane % 2 * 0x22;
    return __uint_as_float(__byte_perm(pair, kWholeNumberBits, selector)) - kWholeNumberBase;
#else
    return whole_float(static_cast<Sample>(pair >> lane % 2 * 8 * sizeof(Sample)));
#endif
  });
}

template <class Sample>
CUDAIMAGE_HOST_DEVICE void store_samples(Sample* to, Row<4> row) {
  using Pair = std::conditional_t<sizeof(Sample) == 1, uint16_t, uint32_t>;
  CUDAIMAGE_UNROLL
  for (int pair = 0; pair < 2; ++pair) {
    reinterpret_cast<Pair*>(to)[pair] =
        static_cast<Pair>(static_cast<Sample>(rounded_bits(row[2 * pair])) | rounded_bits(row[2 * pair + 1])
                                                                                 << 8 * sizeof(Sample));
  }
}

inline constexpr int kNaturalLength = 1;  // of a row that costs no more than one float

#else

template <class Lane, int kLength>
struct VectorOf {
  using Type [[gnu::vector_size(sizeof(Lane) * kLength)]] = Lane;
};

template <int kLength>
using Row = typename VectorOf<float, kLength>::Type;

template <int... kLanes, class Values>
__forceinline__ auto shuffled(Values a, Values b) {
  return __builtin_shufflevector(a, b, kLanes...);
}

template <class Values>
__forceinline__ Values larger(Values a, Values b) {
  return a > b ? a : b;
}

template <class Values>
__forceinline__ Values smaller(Values a, Values b) {
  return a < b ? a : b;
}

template <class Values>
__forceinline__ Values clamped(Values row, float most) {
  return larger(smaller(row, Values{} + most), Values{});
}

template <class Values>
__forceinline__ Values reciprocals(Values row) {
  return 1 / row;
}

template <class Values>
__forceinline__ Values load_row(const float* from) {
  Values row;
  std::memcpy(&row, from, sizeof row);
  return row;
}

template <class Values>
__forceinline__ void store_row(float* to, Values row) {
  std::memcpy(to, &row, sizeof row);
}

template <class Sample>
__forceinline__ Row<4> load_samples(const Sample* from) {
  using Samples = typename VectorOf<Sample, 16 / sizeof(Sample)>::Type;
  using Four = std::conditional_t<sizeof(Sample) == 1, uint32_t, uint64_t>;
  Four four;
  std::memcpy(&four, from, sizeof four);
  const auto packed = Samples(typename VectorOf<Four, 16 / sizeof(Four)>::Type{four});
  Samples spread;
  if constexpr (sizeof(Sample) == 1) {
    spread = shuffled<0, 16, 17, 18, 1, 19, 20, 21, 2, 22, 23, 24, 3, 25, 26, 27>(packed, Samples{});
  } else {
    spread = shuffled<0, 8, 1, 9, 2, 10, 3, 11>(packed, Samples{});
  }
  return __builtin_convertvector(VectorOf<int, 4>::Type(spread), Row<4>);
}

template <class Sample>
__forceinline__ void store_samples(Sample* to, Row<4> row) {
  constexpr int kStep = 4 / sizeof(Sample);
  const auto spread = typename VectorOf<Sample, 4 * kStep>::Type(row + kWholeNumberBase);
  const auto packed = shuffled<0, kStep, 2 * kStep, 3 * kStep>(spread, spread);
  std::memcpy(to, &packed, sizeof packed);
}

inline constexpr int kNaturalLength = 8;

#endif

template <class Values>
CUDAIMAGE_HOST_DEVICE Values squared(Values values) {
  return values * values;
}

CUDAIMAGE_HOST_DEVICE Row<4> left_half(Row<8> row) { return shuffled<0, 1, 2, 3>(row, row); }
CUDAIMAGE_HOST_DEVICE Row<4> right_half(Row<8> row) { return shuffled<4, 5, 6, 7>(row, row); }
CUDAIMAGE_HOST_DEVICE Row<8> joined(Row<4> a, Row<4> b) { return shuffled<0, 1, 2, 3, 4, 5, 6, 7>(a, b); }

CUDAIMAGE_HOST_DEVICE float sum_of(Row<1> row) { return row[0]; }

CUDAIMAGE_HOST_DEVICE float sum_of(Row<4> row) {
  row = row + shuffled<2, 3, 0, 1>(row, row);
  return row[0] + row[1];
}

CUDAIMAGE_HOST_DEVICE float sum_of(Row<8> row) { return sum_of(left_half(row) + right_half(row)); }

CUDAIMAGE_HOST_DEVICE float largest_of(Row<4> row) {
  row = larger(row, shuffled<2, 3, 0, 1>(row, row));
  return larger(row, shuffled<1, 0, 3, 2>(row, row))[0];
}

// A CPU's fmaxf() is a call, for its care of NaN.
CUDAIMAGE_HOST_DEVICE float at_least(float least, float value) {
#ifdef __CUDA_ARCH__
  return fmaxf(value, least);
#else
  return value > least ? value : least;
#endif
}

CUDAIMAGE_HOST_DEVICE float at_most(float most, float value) {
#ifdef __CUDA_ARCH__
  return fminf(value, most);
#else
  return value < most ? value : most;
#endif
}

// Without the care for the last bit, which costs a GPU a subroutine.
CUDAIMAGE_HOST_DEVICE float square_root(float value) {
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return sqrtf(value);
#endif
}

// 0 up to `from`, 1 from `to` on, and a line between. Either may be the larger.
CUDAIMAGE_HOST_DEVICE float ramp(float value, float from, float to) {
  return at_most(1, at_least(0, (value - from) / (to - from)));
}

CUDAIMAGE_HOST_DEVICE int nearest_whole(float value) { return static_cast<int>(floorf(value + 0.5F)); }

}  // namespace cudaimage::denoising
