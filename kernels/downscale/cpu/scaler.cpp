// The CPU backend. Sums along a row do not vectorise, so they work on bands of rows, transposed.
#include <cstring>

#include "kernels/downscale/rounding.hpp"
#include "kernels/downscale/scaler.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::scaling {
namespace {

constexpr int kBandRows = 16;
constexpr int kSamplesWorthAThread = 1 << 16;

template <class Value>
using BandColumn = std::array<Value, kBandRows>;

// Memory that a thread keeps between frames, one piece for each type.
template <class Value>
Value* thread_scratch(size_t count) {
  thread_local std::vector<Value> values;
  if (values.size() < count) values.resize(count);
  return values.data();
}

// Calls work(first_row, row_count) for each band of `rows` rows, which together read the plane's source.
template <class Work>
void for_each_band(const PlanePlan& plane, int rows, Work work) {
  const int bands = divide_up(rows, kBandRows);
  const int64_t samples =
      int64_t{plane.source_length} * plane.source_rows + int64_t{plane.columns.length()} * rows;
  const auto grain = static_cast<int>(int64_t{bands} * kSamplesWorthAThread / samples);
  parallel_for(bands, std::max(grain, 1), [&](int begin, int end) {
    for (int first = begin * kBandRows; first < end * kBandRows; first += kBandRows) {
      work(first, std::min(kBandRows, rows - first));
    }
  });
}

template <class Sample, class Sum>
CUDAIMAGE_VECTORIZED void sum_down(const Rows& source, int length, const TapsView& rows, int row,
                                   Sum* __restrict sums) {
  const Window window = rows.windows[row];
  std::fill_n(sums, length, Sum{});
  for (int tap = 0; tap < window.count; ++tap) {
    const Sample* samples = source.row<Sample>(window.first + tap);
    const auto weight = static_cast<Sum>(rows.weight(row, tap));
    for (int column = 0; column < length; ++column) sums[column] += samples[column] * weight;
  }
}

// `finish` turns a sum into a sample.
template <class Sum, class Value, class Finish>
CUDAIMAGE_VECTORIZED void sum_across(const BandColumn<Value>* band, TapsView columns, Rows target, int rows,
                                     Finish finish) {
  using Sample = decltype(finish(Sum{}));
  for (int column = 0; column < columns.length; ++column) {
    const Window window = columns.windows[column];
    BandColumn<Sum> sums{};
    for (int tap = 0; tap < window.count; ++tap) {
      const BandColumn<Value>& values = band[window.first + tap * window.step];
      const auto weight = static_cast<Sum>(columns.weight(column, tap));
      // Unrolled first, the loop would not be vectorised.
#pragma GCC unroll 1
      for (int row = 0; row < kBandRows; ++row) sums[row] += static_cast<Sum>(values[row]) * weight;
    }
    BandColumn<Sample> samples;
#pragma GCC unroll 1
    for (int row = 0; row < kBandRows; ++row) samples[row] = finish(sums[row]);
    for (int row = 0; row < rows; ++row) target.row<Sample>(row)[column] = samples[row];
  }
}

template <class Sample, class Sum>
void scale_by_sums(const PlanePlan& plane, const PlanePair& planes) {
  const Rounding<Sample, Sum> rounding(plane);
  const int length = plane.source_length;
  for_each_band(plane, plane.rows.length(), [&](int first, int rows) {
    Sum* sums = thread_scratch<Sum>(length);
    auto* band = thread_scratch<BandColumn<int32_t>>(length);
    for (int row = 0; row < kBandRows; ++row) {
      // Rows past the last repeat it: stale sums from another picture could overflow.
      if (row < rows) sum_down<Sample>(planes.source, length, plane.rows.view(), first + row, sums);
      for (int column = 0; column < length; ++column) band[column][row] = rounding.column(sums[column]);
    }
    sum_across<Sum>(band, plane.columns.view(), planes.target.from(0, first), rows,
                    [rounding](Sum sum) { return rounding.sample(sum); });
  });
}

constexpr auto kPillowSample = [](int32_t sum) {
  return static_cast<uint8_t>(clamp((sum + kPillowHalf) >> kPillowWeightBits, 0, 255));
};

CUDAIMAGE_VECTORIZED void transpose(const Rows& source, int length, int rows,
                                    BandColumn<uint8_t>* __restrict band) {
  BandColumn<const uint8_t*> lines;
  for (int row = 0; row < kBandRows; ++row) lines[row] = source.row(std::min(row, rows - 1));
  for (int column = 0; column < length; ++column) {
    for (int row = 0; row < kBandRows; ++row) band[column][row] = lines[row][column];
  }
}

CUDAIMAGE_VECTORIZED void clip_row(const int32_t* sums, int length, uint8_t* __restrict samples) {
  for (int column = 0; column < length; ++column) samples[column] = kPillowSample(sums[column]);
}

void scale_like_pillow(const PlanePlan& plane, const PlanePair& planes, Scratch& between_passes) {
  const int length = plane.columns.length();
  between_passes.reserve(size_t(length) * plane.source_rows);
  const Rows narrowed{between_passes.data(), length};
  for_each_band(plane, plane.source_rows, [&](int first, int rows) {
    auto* band = thread_scratch<BandColumn<uint8_t>>(plane.source_length);
    transpose(planes.source.from(0, first), plane.source_length, rows, band);
    sum_across<int32_t>(band, plane.columns.view(), narrowed.from(0, first), rows, kPillowSample);
  });
  for_each_band(plane, plane.rows.length(), [&](int first, int rows) {
    auto* sums = thread_scratch<int32_t>(length);
    for (int row = first; row < first + rows; ++row) {
      sum_down<uint8_t>(narrowed, length, plane.rows.view(), row, sums);
      clip_row(sums, length, planes.target.row(row));
    }
  });
}

template <class Sample, int kChannels>
CUDAIMAGE_VECTORIZED void halve_row(const Sample* upper, const Sample* lower, int length,
                                    Sample* __restrict target) {
  const auto mean = [&](int left) {
    const int right = left + kChannels;
    return static_cast<Sample>((upper[left] + upper[right] + lower[left] + lower[right] + 2) >> 2);
  };
  if constexpr (kChannels == 1) {
    for (int column = 0; column < length; ++column) target[column] = mean(2 * column);
  } else {
    // A mean at every pixel, of which every second is kept, is twice the sums but all of them in vectors.
    auto* __restrict means = thread_scratch<Sample>(2 * length);
    for (int column = 0; column < 2 * length - kChannels; ++column) means[column] = mean(column);
    for (ptrdiff_t column = 0; column < length; column += kChannels) {
      std::memcpy(target + column, means + 2 * column, kChannels);
    }
  }
}

template <class Sample, int kChannels>
void halve(const PlanePlan& plane, const PlanePair& planes) {
  for_each_band(plane, plane.rows.length(), [&](int first, int rows) {
    for (int row = first; row < first + rows; ++row) {
      halve_row<Sample, kChannels>(planes.source.row<Sample>(2 * row), planes.source.row<Sample>(2 * row + 1),
                                   plane.columns.length(), planes.target.row<Sample>(row));
    }
  });
}

using PlaneScaler = void (*)(const PlanePlan&, const PlanePair&);

PlaneScaler exact_scaler(const Plan& plan, const PlanePlan& plane) {
  if (plane.halving == Packing::OneByte) return halve<uint8_t, 1>;
  if (plane.halving == Packing::TwoBytes) return halve<uint8_t, 2>;
  if (plane.halving == Packing::ThreeBytes) return halve<uint8_t, 3>;
  if (plane.halving == Packing::FourBytes) return halve<uint8_t, 4>;
  if (plane.halving == Packing::SixteenBits) return halve<uint16_t, 1>;
  return with_sum_types(plan, [](auto sample, auto sum) -> PlaneScaler {
    return scale_by_sums<decltype(sample), decltype(sum)>;
  });
}

class CpuScaler final : public Scaler {
 public:
  explicit CpuScaler(const Plan& plan) : plan_(plan) {}

  void run(const Frame& frame, Workspace& workspace) const override {
    for (size_t index = 0; index < plan_.planes.size(); ++index) {
      const PlanePlan& plane = plan_.planes[index];
      if (plan_.like_pillow) {
        scale_like_pillow(plane, frame[index], workspace.state<BetweenPasses>());
      } else {
        exact_scaler(plan_, plane)(plane, frame[index]);
      }
    }
  }

 private:
  const Plan& plan_;
};

}  // namespace

std::unique_ptr<Scaler> make_cpu_scaler(const Plan& plan) { return std::make_unique<CpuScaler>(plan); }

}  // namespace cudaimage::scaling
