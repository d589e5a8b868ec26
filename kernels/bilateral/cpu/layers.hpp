// How the bilateral filter reads and writes layers on the CPU.
#pragma once

#include "kernels/bilateral/bilateral_job.hpp"
#include "kernels/bilateral/cpu/tiles.hpp"

namespace cudaimage::bilateral_detail {

// Fixed-point sums from tables: weights in the low half, signed weighted differences in the high half.
using PackedSums = uint64_t;
inline constexpr float kWeightUnit = 1 << 23;
inline constexpr float kDifferenceUnit = 1 << 15;

// Calls filter(layer, tile) on all cores.
template <int kChannels, class Filter>
void for_each_layer_tile(const Job<kChannels>& job, const Filter& filter) {
  for (int index = 0; index < job.layer_count; ++index) {
    const Layer<kChannels>& layer = job.layers[index];
    for_each_cpu_tile(layer.width(), layer.height(), job.radius,
                      [&](const CpuTile& tile) { filter(layer, tile); });
  }
}

// Columns `left` to `right` of a row, with the border. Black is there already.
template <class Stored, class Sample>
void load_cpu_row(const ComponentView from, Border border, int y, int left, int right, Sample* to) {
  const auto load = [&](int x) {
    return static_cast<Sample>(*reinterpret_cast<const Stored*>(from.at(x, y)));
  };
  const auto load_outside = [&](int begin, int end) {
    if (border == Border::Zero) return;
    for (int x = begin; x < end; ++x) to[x - left] = load(border_position(x, from.width, border));
  };
  const int begin = std::max(left, 0), end = std::min(right, from.width);
  load_outside(left, begin);
  for (int x = begin; x < end; ++x) to[x - left] = load(x);
  load_outside(end, right);
}

// The channels of a tile with its margin, one after the other.
template <class Sample, int kChannels>
std::vector<Sample> load_cpu_tile(const Job<kChannels>& job, const Layer<kChannels>& layer,
                                  const CpuTile& tile) {
  const auto load_row = job.sixteen_bits ? &load_cpu_row<uint16_t, Sample> : &load_cpu_row<uint8_t, Sample>;
  const Rectangle& area = tile.area;
  std::vector<Sample> samples(kChannels * tile.size(), static_cast<Sample>(layer.black));
  for (int row = 0; row < kChannels * tile.rows(); ++row) {
    const int y = border_position(area.y - tile.margin + row % tile.rows(), layer.height(), job.border);
    if (y < 0) continue;
    load_row(layer.from[row / tile.rows()], job.border, y, area.x - tile.margin,
             area.x + area.width + tile.margin, &samples[row * CpuTile::kPitch]);
  }
  return samples;
}

inline void store_cpu_run(const ComponentView to, bool sixteen_bits, int x, int y, int length,
                          const unsigned* results) {
  for (int index = 0; index < length; ++index) {
    uint8_t* at = to.at(x + index, y);
    if (sixteen_bits) {
      *reinterpret_cast<uint16_t*>(at) = static_cast<uint16_t>(results[index]);
    } else {
      *at = static_cast<uint8_t>(results[index]);
    }
  }
}

}  // namespace cudaimage::bilateral_detail
