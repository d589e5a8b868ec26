// Small windows on the CPU: selection networks on vectors of neighbouring columns.

// The network is compiled for no instruction set, so it would not pass vectors as its callers do.
#ifndef __SANITIZE_ADDRESS__
#define CUDAIMAGE_NETWORK CUDAIMAGE_HOST_DEVICE
#define CUDAIMAGE_WHOLE_NETWORK HWY_FLATTEN
#else  // inlining it would take over a minute
#define HWY_COMPILE_ONLY_STATIC
#define CUDAIMAGE_WHOLE_NETWORK
#endif
#include "kernels/median/network.hpp"

#include "kernels/median/cpu/tile.hpp"

#define HWY_TARGET_INCLUDE "kernels/median/cpu/network.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::HWY_NAMESPACE {
namespace {

template <class Sample>
struct Samples {
  using Vector = hn::Vec<hn::ScalableTag<Sample>>;

  // GCC compiles an implicit constructor for no instruction set, and NEON's vectors then refuse to be
  // inlined.
  Samples() : vector(hn::Zero(hn::ScalableTag<Sample>())) {}
  Samples(Vector own) : vector(own) {}

  Vector vector;
};

template <class Sample>
Samples<Sample> lesser(const Samples<Sample>& a, const Samples<Sample>& b) {
  return {hn::Min(a.vector, b.vector)};
}

template <class Sample>
Samples<Sample> greater(const Samples<Sample>& a, const Samples<Sample>& b) {
  return {hn::Max(a.vector, b.vector)};
}

template <class Lanes>
Lanes greater_beside(const Lanes& a, const Lanes& b, const Lanes&) {
  return greater(a, b);
}

template <class Lanes>
Lanes middle_beside(const Lanes& a, const Lanes& b, const Lanes& c, const Lanes& least,
                    const Lanes& greatest) {
  return {a.vector ^ b.vector ^ c.vector ^ least.vector ^ greatest.vector};
}

template <class Sample, int kRadiusX, int kRadiusY>
CUDAIMAGE_WHOLE_NETWORK void filter_tile(const CpuTile<Sample> tile) {
  constexpr hn::ScalableTag<Sample> d;
  constexpr int kWidth = 2 * kRadiusX + 1;
  constexpr int kRows = kCpuTileRowMultiple;
  for (int y = 0; y < tile.height; y += kRows) {
    for (int x = 0; x < tile.width; x += hn::Lanes(d)) {
      const ptrdiff_t corner = y * tile.pitch + x;
      network::Run<Samples<Sample>, kWidth> rows[kRows + 2 * kRadiusY];
      for (int row = 0; row < kRows + 2 * kRadiusY; ++row) {
        Samples<Sample> unsorted[kWidth];
        for (int column = 0; column < kWidth; ++column) {
          unsorted[column].vector =
              hn::LoadU(d, tile.samples + corner + row * tile.pitch + column * tile.step);
        }
        rows[row] = network::sorted<kWidth>(unsorted);
      }
      const auto medians = network::column_medians<kRadiusY, kRows>(rows);
      for (int row = 0; row < kRows; ++row) {
        hn::StoreU(medians.items[row].vector, d, tile.medians + corner + row * tile.pitch);
      }
    }
  }
}

template <class Sample>
void filter(const MedianJob& job, const CpuTile<Sample>& tile) {
  using Filter = void (*)(CpuTile<Sample>);
  static constexpr Filter kFilters[kMaxCpuNetworkRadius + 1][kMaxCpuNetworkRadius + 1] = {
      {nullptr, filter_tile<Sample, 0, 1>, filter_tile<Sample, 0, 2>},
      {filter_tile<Sample, 1, 0>, filter_tile<Sample, 1, 1>, filter_tile<Sample, 1, 2>},
      {filter_tile<Sample, 2, 0>, filter_tile<Sample, 2, 1>, filter_tile<Sample, 2, 2>}};
  kFilters[job.radius_x][job.radius_y](tile);
}

void filter_bytes(const MedianJob& job, const CpuTile<uint8_t>& tile) { filter(job, tile); }
void filter_words(const MedianJob& job, const CpuTile<uint16_t>& tile) { filter(job, tile); }

}  // namespace
}  // namespace cudaimage::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage {

HWY_EXPORT(filter_bytes);
HWY_EXPORT(filter_words);

void median_by_network(const MedianJob& job, const CpuTile<uint8_t>& tile) {
  HWY_DYNAMIC_DISPATCH(filter_bytes)(job, tile);
}

void median_by_network(const MedianJob& job, const CpuTile<uint16_t>& tile) {
  HWY_DYNAMIC_DISPATCH(filter_words)(job, tile);
}

}  // namespace cudaimage
#endif
