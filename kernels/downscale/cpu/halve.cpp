#include <cstring>

#include "kernels/downscale/cpu/passes.hpp"

#define HWY_TARGET_INCLUDE "kernels/downscale/cpu/halve.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::scaling::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Returns how many targets it wrote. A pair of neighbours is one lane.
int halve_bytes(const uint8_t* upper, const uint8_t* lower, int length, uint8_t* target) {
  const hn::ScalableTag<int16_t> d;
  const hn::ScalableTag<uint8_t> bytes;
  const hn::Rebind<uint8_t, decltype(d)> results;
  constexpr int kLanes = hn::MaxLanes(d);
  if (length < kLanes) return 0;
  const auto pair_sums = [&](const uint8_t* samples) HWY_ATTR {
    const auto pairs = hn::BitCast(hn::ScalableTag<uint16_t>(), hn::LoadU(bytes, samples));
    return (hn::BitCast(d, pairs) & hn::Set(d, 0xff)) + hn::BitCast(d, hn::ShiftRight<8>(pairs));
  };
  for (int next = 0; next < length; next += kLanes) {
    const int x = std::min(next, length - kLanes);
    const auto means = hn::ShiftRight<2>(pair_sums(upper + 2 * x) + pair_sums(lower + 2 * x) + hn::Set(d, 2));
    hn::StoreU(hn::DemoteTo(results, means), results, target + x);
  }
  return length;
}

template <class Sample, int kChannels>
void halve_rows(const PlanePair& planes, int length, int first, int rows) {
  std::vector<Sample> line(kChannels > 1 ? 2 * length : 0);
  for (int row = first; row < first + rows; ++row) {
    const Sample *upper = planes.source.row<Sample>(2 * row), *lower = planes.source.row<Sample>(2 * row + 1);
    Sample* __restrict target = planes.target.row<Sample>(row);
    const auto mean = [&](int left) {
      const int right = left + kChannels;
      return static_cast<Sample>((upper[left] + upper[right] + lower[left] + lower[right] + 2) >> 2);
    };
    if constexpr (kChannels == 1) {
      int column = 0;
      if constexpr (sizeof(Sample) == 1) column = halve_bytes(upper, lower, length, target);
      for (; column < length; ++column) target[column] = mean(2 * column);
    } else {
      // A mean at every pixel, of which every second is kept, is twice the sums but all of them in vectors.
      Sample* __restrict means = line.data();
      for (int column = 0; column < 2 * length - kChannels; ++column) means[column] = mean(column);
      for (ptrdiff_t column = 0; column < length; column += kChannels)
        std::memcpy(target + column, means + 2 * column, kChannels);
    }
  }
}

void halve(Packing packing, const PlanePair& planes, int length, int first, int rows) {
  if (packing == Packing::OneByte) return halve_rows<uint8_t, 1>(planes, length, first, rows);
  if (packing == Packing::TwoBytes) return halve_rows<uint8_t, 2>(planes, length, first, rows);
  if (packing == Packing::ThreeBytes) return halve_rows<uint8_t, 3>(planes, length, first, rows);
  if (packing == Packing::FourBytes) return halve_rows<uint8_t, 4>(planes, length, first, rows);
  halve_rows<uint16_t, 1>(planes, length, first, rows);
}

}  // namespace
}  // namespace cudaimage::scaling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::scaling {

HWY_EXPORT(halve);

void halve_band(const PlanePlan& plane, const PlanePair& planes, int first, int rows) {
  HWY_DYNAMIC_DISPATCH(halve)(*plane.halving, planes, plane.columns.length(), first, rows);
}

}  // namespace cudaimage::scaling
#endif
