#include "kernels/downscale/cpu/passes.hpp"

#include "kernels/core/aligned_array.hpp"
#include "kernels/core/grid.hpp"
#include "kernels/downscale/rounding.hpp"

#define HWY_TARGET_INCLUDE "kernels/downscale/cpu/passes.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::scaling::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kRunLength = 128;  // targets that are summed before they are rounded and turned back

enum class Use { Sums, Rows, Band };

// Memory that a thread keeps between frames.
template <class Value, Use kUse>
Value* thread_scratch(size_t count) {
  thread_local AlignedArray<Value> values;
  if (values.size() < count) values = AlignedArray<Value>(count);
  return values.data();
}

// A window over lines of values, whose weights lie as in a TapsView.
template <class Value>
struct Terms {
  const Value* first;
  ptrdiff_t pitch;
  const int32_t* weights;
  ptrdiff_t weight_pitch;
  int count;

  Terms(const Value* lines, ptrdiff_t line_pitch, const TapsView& taps, int target, int first_line = 0)
      : first(lines + (taps.windows[target].first - first_line) * line_pitch),
        pitch(taps.windows[target].step * line_pitch),
        weights(taps.weights + target),
        weight_pitch(taps.length),
        count(taps.windows[target].count) {}
};

template <class Sum, class Value>
HWY_INLINE void sum_plainly(const Terms<Value>& terms, int length, Sum* __restrict sums) {
  std::fill_n(sums, length, Sum{});
  for (int tap = 0; tap < terms.count; ++tap) {
    const Value* values = terms.first + tap * terms.pitch;
    const int32_t weight = terms.weights[tap * terms.weight_pitch];
    for (int x = 0; x < length; ++x) sums[x] += static_cast<Sum>(values[x]) * static_cast<Sum>(weight);
  }
}

// The sums of kLength columns from `x` on, which stay in registers.
template <int kLength, class Sum, class Value>
HWY_INLINE void sum_columns(const Terms<Value>& terms, int x, Sum* sums) {
  const hn::ScalableTag<Sum> d;
  const hn::Rebind<Value, decltype(d)> narrow;
  constexpr int kLanes = hn::MaxLanes(d), kVectors = kLength / kLanes;
  hn::Vec<decltype(d)> vectors[kVectors];
#pragma GCC unroll 16
  for (auto& vector : vectors) vector = hn::Zero(d);
  const Value* values = terms.first + x;
  const int32_t* weights = terms.weights;
  for (int left = terms.count; left > 0; --left, values += terms.pitch, weights += terms.weight_pitch) {
    const auto weight = hn::Set(d, static_cast<Sum>(*weights));
#pragma GCC unroll 16
    for (int index = 0; index < kVectors; ++index) {
      const auto loaded = hn::LoadU(narrow, values + index * kLanes);
      if constexpr (sizeof(Value) == sizeof(Sum)) {
        vectors[index] += hn::BitCast(d, loaded) * weight;
      } else {
        vectors[index] += hn::PromoteTo(d, loaded) * weight;
      }
    }
  }
#pragma GCC unroll 16
  for (int index = 0; index < kVectors; ++index) hn::StoreU(vectors[index], d, sums + x + index * kLanes);
}

template <class Sum, class Value>
HWY_INLINE void sum_line(const Terms<Value> terms, int length, Sum* sums) {
  constexpr int kLength = 4 * hn::MaxLanes(hn::ScalableTag<Sum>());
  if constexpr (sizeof(Sum) < 8) {
    if (length >= kLength) {
      for (int x = 0; x < length; x += kLength)
        sum_columns<kLength>(terms, std::min(x, length - kLength), sums);
      return;
    }
  }
  sum_plainly(terms, length, sums);
}

// Turns `rows` rows into a band. The rest of it is cleared where stale values could overflow.
template <class Value>
void transpose_into(Value* band, const Rows& source, int length, int rows) {
  constexpr ptrdiff_t kBytes = sizeof(Value);
  const TargetGrid to{reinterpret_cast<uint8_t*>(band), kBandRows * kBytes, kBytes};
  copy_grid(to, {source.data, kBytes, source.stride}, length, rows, kBytes);
  for (int x = 0; x < length && rows < kBandRows && kBytes == 4; ++x)
    std::fill(band + x * kBandRows + rows, band + (x + 1) * kBandRows, 0);
}

// `finish` turns a sum into a sample.
template <class Sum, class Value, class Finish>
void sum_across(const Rows& source, int length, const TapsView columns, const Rows& target, int rows,
                Finish finish) {
  using Sample = decltype(finish(Sum{}));
  constexpr ptrdiff_t kBytes = sizeof(Sample);
  Value* band = thread_scratch<Value, Use::Band>(size_t{kBandRows} * length);
  transpose_into(band, source, length, rows);
  alignas(64) Sum sums[kRunLength * kBandRows];
  alignas(64) Sample samples[kRunLength * kBandRows];
  for (int first = 0; first < columns.length; first += kRunLength) {
    const int count = std::min(kRunLength, columns.length - first);
    for (int index = 0; index < count; ++index) {
      const Terms<Value> terms(band, kBandRows, columns, first + index);
      if constexpr (sizeof(Sum) < 8) {
        sum_columns<kBandRows>(terms, 0, sums + index * kBandRows);
      } else {
        sum_plainly(terms, kBandRows, sums + index * kBandRows);
      }
    }
    for (int index = 0; index < count * kBandRows; ++index) samples[index] = finish(sums[index]);
    copy_grid({target.data + first * kBytes, kBytes, target.stride},
              {reinterpret_cast<const uint8_t*>(samples), kBandRows * kBytes, kBytes}, count, rows, kBytes);
  }
}

// `sums` has one for each source sample that the taps read, and one to spare.
template <class Sample, class Sum>
void double_row(const Sum* sums, const TapsView taps, int step, const Rounding<Sample, Sum> rounding,
                Sample* __restrict samples) {
  constexpr int kEdge = EvenColumns::kEdge;
  struct Phase {
    const Sum* sums;
    Sum left, right;
  };
  const auto phase = [&](int target) {
    return Phase{sums + (taps.windows[target].first - taps.windows[0].first) / step,
                 static_cast<Sum>(taps.weight(target, 0)), static_cast<Sum>(taps.weight(target, 1))};
  };
  const auto sample = [&](const Phase& own, ptrdiff_t x) {
    return rounding.sample(static_cast<Sum>(own.left * own.sums[x] + own.right * own.sums[x + 1]));
  };
  const Phase even = phase(kEdge), odd = phase(kEdge + 1);
  const int pairs = taps.length / 2 - kEdge;
  for (ptrdiff_t x = 0; x < pairs; ++x) {
    samples[kEdge + 2 * x] = sample(even, x);
    samples[kEdge + 2 * x + 1] = sample(odd, x);
  }
  for (int x = 0; x < kEdge; ++x) samples[x] = sample(phase(x), 0);
  for (int x = kEdge + 2 * pairs; x < taps.length; ++x) samples[x] = sample(phase(x), 0);
}

template <class Sample, class Sum>
void scale_even_columns(const ExactScaling& job, int first, int rows) {
  constexpr int kBytes = sizeof(Sample);
  const PlanePlan& plane = job.plane;
  const Rounding<Sample, Sum> rounding(plane);
  const int step = job.even->step, left = plane.columns.windows[0].first,
            top = plane.rows.windows[first].first;
  const int length = divide_up(plane.columns.windows.back().end() - left, step),
            height = plane.rows.windows[first + rows - 1].end() - top;
  const Rows source = job.planes.source.from(left * kBytes, top);
  Rows picked = source;
  if (step > 1) {
    picked = {thread_scratch<uint8_t, Use::Band>(size_t{kBytes} * length * height), length * kBytes};
    copy_grid({picked.data, kBytes, picked.stride}, {source.data, step * kBytes, source.stride}, length,
              height, kBytes);
  }
  Sum* sums = thread_scratch<Sum, Use::Sums>(length + 1);
  sums[length] = 0;
  const auto weight = static_cast<Sum>(plane.columns.total);
  for (int row = first; row < first + rows; ++row) {
    sum_line(Terms<Sample>(picked.row<Sample>(0), picked.stride / kBytes, plane.rows.view(), row, top),
             length, sums);
    Sample* __restrict samples = job.planes.target.row<Sample>(row);
    if (job.even->doubles) {
      double_row(sums, plane.columns.view(), step, rounding, samples);
    } else {
      for (int x = 0; x < length; ++x) samples[x] = rounding.sample(static_cast<Sum>(sums[x] * weight));
    }
  }
}

// Column sums are 16 or 32 bits wide between the passes. Those of a fine total are 64 until they are rounded.
template <class Sample, class Sum>
void scale_by_sums(const ExactScaling& job, int first, int rows) {
  const PlanePlan& plane = job.plane;
  const PlanePair& planes = job.planes;
  if constexpr (sizeof(Sum) < 8) {
    constexpr int kMostRatio = 4;  // so that a band's source rows stay in the cache
    if (job.even && plane.source_rows <= kMostRatio * plane.rows.length())
      return scale_even_columns<Sample, Sum>(job, first, rows);
  }
  using Column = std::conditional_t<sizeof(Sum) == 2, uint16_t, int32_t>;
  const Rounding<Sample, Sum> rounding(plane);
  const int length = plane.source_length;
  const int pitch = spread_pitch(length * sizeof(Column)) / sizeof(Column);
  Column* columns = thread_scratch<Column, Use::Rows>(size_t{kBandRows} * pitch);
  for (int row = 0; row < rows; ++row) {
    const Terms<Sample> terms(planes.source.row<Sample>(0), planes.source.stride / ptrdiff_t{sizeof(Sample)},
                              plane.rows.view(), first + row);
    Column* __restrict line = columns + row * pitch;
    if (sizeof(Sum) == 8 && plane.rows.total == kFineTotal) {
      Sum* sums = thread_scratch<Sum, Use::Sums>(length);
      sum_plainly(terms, length, sums);
      for (int x = 0; x < length; ++x) line[x] = rounding.column(sums[x]);
    } else {
      sum_line(terms, length, line);
    }
  }
  sum_across<Sum, Column>({reinterpret_cast<uint8_t*>(columns), pitch * int{sizeof(Column)}}, length,
                          plane.columns.view(), planes.target.from(0, first), rows,
                          [rounding](Sum sum) { return rounding.sample(sum); });
}

void scale_exactly(const ExactScaling& job, int first, int rows) {
  // Weights may be negative only with a fine total, which never fits.
  const auto fits = [&](int bits) {
    return job.plane.rows.total * job.plane.columns.total <= int64_t{1} << (bits - 8 * job.sample_bytes);
  };
  const auto scale = job.sample_bytes == 2
                         ? (fits(32) ? scale_by_sums<uint16_t, uint32_t> : scale_by_sums<uint16_t, int64_t>)
                     : fits(16)
                         ? scale_by_sums<uint8_t, uint16_t>
                         : (fits(32) ? scale_by_sums<uint8_t, uint32_t> : scale_by_sums<uint8_t, int64_t>);
  scale(job, first, rows);
}

constexpr auto kPillowSample = [](int32_t sum) {
  return static_cast<uint8_t>(clamp((sum + kPillowHalf) >> kPillowWeightBits, 0, 255));
};

void pillow_across(const PlanePair& planes, int source_length, const TapsView& columns, int rows) {
  sum_across<int32_t, uint8_t>(planes.source, source_length, columns, planes.target, rows, kPillowSample);
}

void pillow_down(const PlanePair& planes, int length, const TapsView& taps, int first, int rows) {
  auto* sums = thread_scratch<int32_t, Use::Sums>(length);
  for (int row = 0; row < rows; ++row) {
    sum_line(Terms<uint8_t>(planes.source.data, planes.source.stride, taps, first + row), length, sums);
    uint8_t* __restrict samples = planes.target.row(row);
    for (int x = 0; x < length; ++x) samples[x] = kPillowSample(sums[x]);
  }
}

}  // namespace
}  // namespace cudaimage::scaling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::scaling {

HWY_EXPORT(scale_exactly);
HWY_EXPORT(pillow_across);
HWY_EXPORT(pillow_down);

void scale_band(const ExactScaling& job, int first, int rows) {
  HWY_DYNAMIC_DISPATCH(scale_exactly)(job, first, rows);
}

void filter_across(const PlanePair& planes, int source_length, const TapsView& columns, int rows) {
  HWY_DYNAMIC_DISPATCH(pillow_across)(planes, source_length, columns, rows);
}

void filter_down(const PlanePair& planes, int length, const TapsView& taps, int first, int rows) {
  HWY_DYNAMIC_DISPATCH(pillow_down)(planes, length, taps, first, rows);
}

}  // namespace cudaimage::scaling
#endif
