// Quantises a block for the fewest bits at its look. It is all in integers, so both backends agree.
#pragma once

#include <bit>

#include "kernels/jpeg/encode/dct.hpp"

namespace cudaimage::jpeg::encoder {

// Logarithms, coefficients in steps, and costs in bits all have this many binary places.
inline constexpr int kPlaces = 8;
inline constexpr int kUnit = 1 << kPlaces;
inline constexpr int kReciprocalPlaces = 24;
inline constexpr int kLowBandEnd = 6;   // in zigzag order: the frequencies up to two half waves
inline constexpr int kPricedSizes = 3;  // from there on, a run costs the same before every size
inline constexpr int kRunBitsUnit = 4;

// What a ComponentModel gives at one quality. The arrays are in zigzag order.
struct alignas(16) TrellisTable {
  int32_t reciprocals[kBlockSize];  // of the steps, with the DCT's gain and any sharpening
  int16_t log_weights[kBlockSize];  // log2 of the bits that a squared error of one step is worth
  int16_t radii[kBlockSize];
  uint8_t run_bits[kPricedSizes][kBlockSize];  // by size less 1 and run, in 1 / kRunBitsUnit
  int32_t size_bits;                           // for each size above 1
  int32_t energy_floor, log_usual_energy;
  int32_t by_low, by_high, by_mean, tilt_by_low, tilt_by_high;
  int32_t overshoot;
};

// These two are straight between powers of two. A float holds just that logarithm.
CUDAIMAGE_HOST_DEVICE int rough_log2(int value) {
  return (std::bit_cast<int>(static_cast<float>(value)) >> (23 - kPlaces)) - 127 * kUnit;
}
CUDAIMAGE_HOST_DEVICE int rough_exp2(int power) { return (kUnit + power % kUnit) << power / kUnit; }

// How well a block hides errors: a logarithm, and its slope along the radius of the frequency.
struct Masking {
  int level, tilt;
};

CUDAIMAGE_HOST_DEVICE Masking masking_of(const Block& coefficients, const TrellisTable& table) {
  constexpr std::array<uint8_t, kBlockSize> kOrder = kZigzag;
  constexpr int kMeanGain = kDctGain * kBlockSide, kDarkest = 32;
  int energies[2] = {table.energy_floor, table.energy_floor};
  CUDAIMAGE_UNROLL
  for (int index = 1; index < kBlockSize; ++index)
    energies[index >= kLowBandEnd] += coefficients[kOrder[index]] * coefficients[kOrder[index]];
  const int low = rough_log2(energies[0]) - table.log_usual_energy;
  const int high = rough_log2(energies[1]) - table.log_usual_energy;
  const int mean = rough_log2(clamp(coefficients[0] / kMeanGain + 128, 0, 255) + kDarkest) - 7 * kUnit;
  return {(table.by_low * low + table.by_high * high + table.by_mean * mean) >> kPlaces,
          (table.tilt_by_low * low + table.tilt_by_high * high) >> kPlaces};
}

// The bits that it is worth to write `level` for `exact`, and not zero.
CUDAIMAGE_HOST_DEVICE int worth_of(int level, int exact, int log_weight) {
  constexpr int kLeastPower = -2, kMostPower = 8;
  constexpr int kAlwaysKept = 4 * kUnit;  // bounds the sums
  const int weight =
      rough_exp2(clamp(log_weight, kLeastPower * kUnit, kMostPower * kUnit) - kLeastPower * kUnit);
  const int dropped = exact < kAlwaysKept ? exact : kAlwaysKept, kept = exact - level * kUnit;
  return ((dropped * dropped - kept * kept) >> kPlaces) * weight >> (kPlaces - kLeastPower);
}

CUDAIMAGE_HOST_DEVICE int bits_of(int level, int run, const TrellisTable& table) {
  const int extra_size = rough_log2(level) / kUnit;
  return table.run_bits[extra_size < kPricedSizes ? extra_size : kPricedSizes - 1][run] *
             (kUnit / kRunBitsUnit) +
         extra_size * table.size_bits;
}

// A coefficient that would not round to zero, as the last one of a path through the block.
struct TrellisNode {
  int32_t value;  // in steps: exact at first, and then the chosen level
  int32_t cost;   // of the best such path: its bits, less what its coefficients are worth
  struct alignas(4) {
    uint8_t index;
    uint8_t before;   // the node before it on that path
    uint8_t cheaper;  // the nearest earlier node that costs less
  } links;
};

inline constexpr int kMaxLevel = 1023;
inline constexpr uint8_t kNoNode = 255;

// Each node takes the nearest level or the one below, behind the best earlier node. A longer run never takes
// fewer bits, so an earlier node counts only if it costs less than all after it: mostly one or two are left.
// Node 0 is the DC coefficient. Returns the last node of the best path.
CUDAIMAGE_HOST_DEVICE int find_best_path(TrellisNode* nodes, int count, const Masking& masking,
                                         const TrellisTable& table) {
  int best_end = 0, least_cost = 0;
  for (int number = 1; number < count; ++number) {
    TrellisNode node{nodes[number].value, INT32_MAX, nodes[number].links};
    const int index = node.links.index, sign = node.value < 0 ? -1 : 1;
    const int exact = clamp(sign * node.value, 0, kMaxLevel * kUnit), nearest = (exact + kUnit / 2) / kUnit;
    const int log_weight =
        table.log_weights[index] - masking.level - (masking.tilt * table.radii[index] >> kPlaces);
    // The level below is no nearer, so it helps only if it has fewer bits.
    const int lowest = nearest > 1 && (nearest & (nearest - 1)) == 0 ? nearest - 1 : nearest;
    for (int level = nearest; level >= lowest; --level) {
      const int worth = worth_of(level, exact, log_weight);
      for (int before = number - 1; before != kNoNode; before = nodes[before].links.cheaper) {
        const int cost =
            nodes[before].cost + bits_of(level, index - nodes[before].links.index - 1, table) - worth;
        if (cost >= node.cost) continue;
        node.cost = cost;
        node.value = sign * level;
        node.links.before = before;
      }
    }
    int cheaper = number - 1;
    while (cheaper != kNoNode && nodes[cheaper].cost >= node.cost) cheaper = nodes[cheaper].links.cheaper;
    node.links.cheaper = cheaper;
    nodes[number] = node;
    if (node.cost < least_cost) {
      least_cost = node.cost;
      best_end = number;
    }
  }
  return best_end;
}

// Uses up the samples. `levels` is in zigzag order, and holds zeros.
CUDAIMAGE_HOST_DEVICE void quantize_perceptually(Block& samples, const TrellisTable& table, int16_t* levels) {
  constexpr std::array<uint8_t, kBlockSize> kOrder = kZigzag;
  // The decoder clips these again, and with them the ringing around text.
  CUDAIMAGE_UNROLL
  for (int& sample : samples)
    sample += sample == 255 ? table.overshoot : (sample == 0 ? -table.overshoot : 0);
  forward_dct(samples);
  const auto in_steps = [&](int index) {
    return static_cast<int>(int64_t{samples[kOrder[index]]} * table.reciprocals[index] >>
                            (kReciprocalPlaces - kPlaces));
  };
  levels[0] = static_cast<int16_t>(clamp((in_steps(0) + kUnit / 2) >> kPlaces, -kMaxLevel - 1, kMaxLevel));

  TrellisNode nodes[kBlockSize];
  nodes[0] = {0, 0, {0, 0, kNoNode}};
  int count = 1;
  CUDAIMAGE_UNROLL
  for (int index = 1; index < kBlockSize; ++index) {
    const int value = in_steps(index);
    if (value >= -kUnit / 2 && value <= kUnit / 2) continue;
    nodes[count].value = value;
    nodes[count++].links = {static_cast<uint8_t>(index), 0, 0};
  }
  for (int node = find_best_path(nodes, count, masking_of(samples, table), table); node != 0;
       node = nodes[node].links.before)
    levels[nodes[node].links.index] = static_cast<int16_t>(nodes[node].value);
}

}  // namespace cudaimage::jpeg::encoder
