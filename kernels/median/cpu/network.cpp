// Small windows on the CPU: selection networks on vectors of neighbouring columns.
#include <cstring>

#include "kernels/median/cpu/tile.hpp"
#include "kernels/median/network.hpp"

namespace cudaimage {
namespace {

template <class Sample>
struct VectorLanes {
  static constexpr int kCount = 16 / sizeof(Sample);
  using Vector [[gnu::vector_size(16)]] = Sample;
  Vector samples;

  friend VectorLanes lesser(VectorLanes a, VectorLanes b) {
    return {a.samples < b.samples ? a.samples : b.samples};
  }
  friend VectorLanes greater(VectorLanes a, VectorLanes b) {
    return {a.samples > b.samples ? a.samples : b.samples};
  }
  friend VectorLanes greater_beside(VectorLanes a, VectorLanes b, VectorLanes) { return greater(a, b); }
  friend VectorLanes middle_beside(VectorLanes a, VectorLanes b, VectorLanes c, VectorLanes least,
                                   VectorLanes greatest) {
    return {a.samples ^ b.samples ^ c.samples ^ least.samples ^ greatest.samples};
  }
};

template <class Sample, int kRadiusX, int kRadiusY>
void filter_tile(const CpuTile<Sample>& tile) {
  using Lanes = VectorLanes<Sample>;
  constexpr int kWidth = 2 * kRadiusX + 1;
  constexpr int kRows = kCpuTileRowMultiple;
  for (int y = 0; y < tile.height; y += kRows) {
    for (int x = 0; x < tile.width; x += Lanes::kCount) {
      const ptrdiff_t corner = y * tile.pitch + x;
      network::Run<Lanes, kWidth> rows[kRows + 2 * kRadiusY];
      for (int row = 0; row < kRows + 2 * kRadiusY; ++row) {
        Lanes unsorted[kWidth];
        for (int column = 0; column < kWidth; ++column) {
          std::memcpy(&unsorted[column], tile.samples + corner + row * tile.pitch + column, sizeof(Lanes));
        }
        rows[row] = network::sorted<kWidth>(unsorted);
      }
      const auto medians = network::column_medians<kRadiusY, kRows>(rows);
      for (int row = 0; row < kRows; ++row) {
        std::memcpy(tile.medians + corner + row * tile.pitch, &medians.items[row], sizeof(Lanes));
      }
    }
  }
}

}  // namespace

template <class Sample>
void median_by_network(const MedianJob& job, const CpuTile<Sample>& tile) {
  using Filter = void (*)(const CpuTile<Sample>&);
  static constexpr Filter kFilters[kMaxCpuNetworkRadius + 1][kMaxCpuNetworkRadius + 1] = {
      {nullptr, filter_tile<Sample, 0, 1>, filter_tile<Sample, 0, 2>},
      {filter_tile<Sample, 1, 0>, filter_tile<Sample, 1, 1>, filter_tile<Sample, 1, 2>},
      {filter_tile<Sample, 2, 0>, filter_tile<Sample, 2, 1>, filter_tile<Sample, 2, 2>}};
  kFilters[job.radius_x][job.radius_y](tile);
}

template void median_by_network(const MedianJob&, const CpuTile<uint8_t>&);
template void median_by_network(const MedianJob&, const CpuTile<uint16_t>&);

}  // namespace cudaimage
