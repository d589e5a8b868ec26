// The bilateral filter on the CPU for 8-bit grey layers and small windows, as most video has them.
//
// A tap is one addition from a table, which holds its weight and its weighted difference in one word. That
// is several times as fast as working out weights in vectors.
#include <utility>

#include "kernels/bilateral/cpu/layers.hpp"

#define HWY_TARGET_INCLUDE "kernels/bilateral/cpu/tables.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::bilateral_detail::HWY_NAMESPACE {
namespace {

void divide_run(const PackedSums* sums, const uint8_t* centers, int length, unsigned* __restrict results) {
  for (int x = 0; x < length; ++x) {
    const auto weight = static_cast<float>(static_cast<int32_t>(sums[x]));
    const auto difference = static_cast<float>(static_cast<int32_t>(sums[x] >> 32));
    results[x] =
        rounded_bits(static_cast<float>(centers[x]) + difference / weight * (kWeightUnit / kDifferenceUnit));
  }
}

}  // namespace
}  // namespace cudaimage::bilateral_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::bilateral_detail {
namespace {

HWY_EXPORT(divide_run);

static_assert(kMaxTableRadius <= 7, "the sums of 256 taps fill their halves");

constexpr int kMaxLevel = 255;
// The excess puts the busy middles of the tables in different cache sets.
constexpr int kTablePitch = 2 * kMaxLevel + 1 + 73;

// One table for each dx² + dy², by the tap's difference from the centre plus kMaxLevel.
std::vector<PackedSums> make_tables(const GreyJob& job) {
  const int count = job.radius * job.radius + 1;
  std::vector<PackedSums> tables(count * kTablePitch);
  for (int squared = 0; squared < count; ++squared) {
    const float space_exponent = -job.space_scale * job.space_scale * static_cast<float>(squared);
    for (int difference = -kMaxLevel; difference <= kMaxLevel; ++difference) {
      const float distance = static_cast<float>(difference) * job.color_scale;
      const float weight = power_of_two(space_exponent - distance * distance);
      const auto weighted = std::lrint(weight * static_cast<float>(difference) * kDifferenceUnit);
      tables[squared * kTablePitch + kMaxLevel + difference] =
          static_cast<PackedSums>(weighted) << 32 | std::lrint(weight * kWeightUnit);
    }
  }
  return tables;
}

// Left alone, the compiler reorders a sum into a tree, which no longer fits the registers.
__forceinline__ void keep_in_order(PackedSums& sum) { asm("" : "+r"(sum)); }

// Two pixels at once, unrolled, so that a sample is read once for both and each table's place is a
// constant.
template <int kRadius>
void sum_run(const PackedSums* tables, const uint8_t* centers, int length, PackedSums* results) {
  constexpr int kGroup = 2;
  for (int x = 0; x < length; x += kGroup) {
    const PackedSums* by_level[kGroup];
    PackedSums sums[kGroup] = {};
#pragma GCC unroll 2
    for (int pixel = 0; pixel < kGroup; ++pixel) by_level[pixel] = tables + kMaxLevel - centers[x + pixel];
#pragma GCC unroll 32
    for (int dy = -kRadius; dy <= kRadius; ++dy) {
#pragma GCC unroll 32
      for (int column = -kRadius; column < kGroup + kRadius; ++column) {
        const size_t level = centers[dy * CpuTile::kPitch + x + column];
#pragma GCC unroll 2
        for (int pixel = 0; pixel < kGroup; ++pixel) {
          const int squared = (column - pixel) * (column - pixel) + dy * dy;
          if (squared > kRadius * kRadius) continue;
          sums[pixel] += (by_level[pixel] + squared * kTablePitch)[level];
          keep_in_order(sums[pixel]);
        }
      }
    }
#pragma GCC unroll 2
    for (int pixel = 0; pixel < kGroup; ++pixel) results[x + pixel] = sums[pixel];
  }
}

template <int... kIndex>
constexpr auto sum_run_by_radius(std::integer_sequence<int, kIndex...>) {
  return std::array{&sum_run<kIndex + 1>...};
}

void filter_tile(const GreyJob& job, const Layer<1>& layer, const CpuTile& tile, const PackedSums* tables) {
  static constexpr auto kSumRun = sum_run_by_radius(std::make_integer_sequence<int, kMaxTableRadius>());
  const std::vector<uint8_t> samples = load_cpu_tile<uint8_t>(job, layer, tile);
  for_each_cpu_run(tile, [&](int x, int y, int length) {
    const uint8_t* centers = &samples[tile.index(x, y)];
    PackedSums sums[kCpuRun];
    unsigned results[kCpuRun];
    kSumRun[job.radius - 1](tables, centers, length, sums);
    HWY_DYNAMIC_DISPATCH(divide_run)(sums, centers, length, results);
    store_cpu_run(layer.to[0], false, x, y, length, results);
  });
}

}  // namespace

void filter_with_tables(const GreyJob& job) {
  const std::vector<PackedSums> tables = make_tables(job);
  for_each_layer_tile(
      job, [&](const Layer<1>& layer, const CpuTile& tile) { filter_tile(job, layer, tile, tables.data()); });
}

}  // namespace cudaimage::bilateral_detail
#endif
