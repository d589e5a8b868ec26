// Histograms of a layer's blocks, and the noise that follows from them.
#pragma once

#include <bit>

#include "kernels/denoise/patch.hpp"

namespace cudaimage::denoising {

// An energy is a mean square, in the samples' units. Its level is its logarithm, four to an octave.
inline constexpr int kLevels = 128;
inline constexpr int kLevelShift = 21;
inline constexpr int kFirstLevel = std::bit_cast<int>(0x1p-6F) >> kLevelShift;

CUDAIMAGE_HOST_DEVICE int level_of(float energy) {
  return clamp((std::bit_cast<int>(energy) >> kLevelShift) - kFirstLevel, 0, kLevels - 1);
}

// Where a level begins.
CUDAIMAGE_HOST_DEVICE float energy_of(int level) {
  return std::bit_cast<float>((level + kFirstLevel) << kLevelShift);
}

// Sums are whole numbers, so that the order of the blocks changes nothing. They count in these parts of their
// level's energy.
inline constexpr float kSumParts = 256;

// Of the blocks in one band of brightness.
struct BandTally {
  // By the level of a block's roughness. The energies of two other sets of its frequencies are summed.
  unsigned blocks[kLevels], lower_sums[kLevels], higher_sums[kLevels];
  // By the level of its difference from the history: without its mean, and with it.
  unsigned changes[kLevels], mismatches[kLevels];
  unsigned plain_blocks;  // which show no noise at all, and are in none of the above
};

// Zero between frames.
struct Tallies {
  BandTally bands[NoiseCurve::kBands];
  unsigned arrivals;
};

// They let one thread cross a histogram in few steps.
inline constexpr int kOctaveLevels = 4, kOctaves = kLevels / kOctaveLevels;
using Octaves = unsigned[kOctaves];

struct OctaveSums {
  Octaves blocks, changes, mismatches;
  unsigned spreads_the_banks;
};

CUDAIMAGE_HOST_DEVICE unsigned octave_sum(const unsigned (&counts)[kLevels], int octave) {
  const unsigned* levels = counts + octave * kOctaveLevels;
  return levels[0] + levels[1] + levels[2] + levels[3];
}

CUDAIMAGE_HOST_DEVICE float total_of(const Octaves& octaves, int first = 0) {
  unsigned total = 0;
  CUDAIMAGE_UNROLL
  for (int octave = 0; octave < kOctaves; ++octave) total += octave >= first ? octaves[octave] : 0;
  return static_cast<float>(total);
}

CUDAIMAGE_HOST_DEVICE float total_from(int level, const unsigned (&counts)[kLevels], const Octaves& octaves) {
  float total = total_of(octaves, divide_up(level, kOctaveLevels));
  for (; level % kOctaveLevels != 0; ++level) total += static_cast<float>(counts[level]);
  return total;
}

// Of the octave in which the count reaches `wanted`, and how much of that is still missing there.
struct Reached {
  int level;
  float missing;
};

CUDAIMAGE_HOST_DEVICE Reached octave_reaching(float wanted, const Octaves& octaves) {
  Reached reached{0, wanted};
  float total = 0;
  CUDAIMAGE_UNROLL
  for (int octave = 0; octave < kOctaves; ++octave) {
    total += whole_float(octaves[octave]);
    if (total < wanted) reached = {(octave + 1) * kOctaveLevels, wanted - total};
  }
  return reached;
}

// Fewer blocks than this say nothing.
inline constexpr float kFewestBlocks = 8;
inline constexpr float kUnknown = -1;

struct Grain {
  float blocks;
  float sigma, most_sigma;  // what is surely noise, and what may be
};

// The flattest blocks show the noise best. The frequencies that choose them are not those that are measured,
// or the choice would favour blocks whose noise happens to be weak. Both measured sets lie below those that
// JPEG drops. Noise is alike in both, whereas detail fades from the lower to the higher.
CUDAIMAGE_HOST_DEVICE Grain measure_grain(const BandTally& tally, const OctaveSums& octaves) {
  const float blocks = total_of(octaves.blocks);
  if (blocks < kFewestBlocks) return {blocks, kUnknown, kUnknown};
  constexpr float kLeastWanted = 36, kShare = 0.04F;
  const float wanted = fminf(blocks, fmaxf(blocks * kShare, kLeastWanted));
  float taken = 0, lower = 0, higher = 0;
  for (int level = octave_reaching(1, octaves.blocks).level, end = kLevels; level < end && taken < wanted;
       ++level) {
    if (tally.blocks[level] == 0) continue;
    const auto count = static_cast<float>(tally.blocks[level]);
    const float share = fminf(1, (wanted - taken) / count);
    lower += share * energy_of(level) * static_cast<float>(tally.lower_sums[level]);
    higher += share * energy_of(level) * static_cast<float>(tally.higher_sums[level]);
    taken += share * count;
    // Noise does not make a block this much rougher than the first few.
    constexpr int kMostLevels = 5;
    if (taken >= kFewestBlocks) end = std::min(end, level + kMostLevels);
  }
  lower = square_root(lower / (kSumParts * taken));
  higher = square_root(higher / (kSumParts * taken));
  constexpr float kFadingByChance = 1.15F;
  const float fading = higher * kFadingByChance < lower ? higher * kFadingByChance / lower : 1;
  return {blocks, fminf((lower + higher) / 2, higher) * fading, fmaxf(lower, higher)};
}

// From the blocks that changed little, since the others may have moved.
CUDAIMAGE_HOST_DEVICE float measure_change(const BandTally& tally, const OctaveSums& octaves, float blocks) {
  constexpr float kShare = 0.2F, kSigmaOverQuantile = 1.04F;
  if (blocks < kFewestBlocks) return kUnknown;
  auto [level, missing] = octave_reaching(kShare * blocks, octaves.changes);
  for (; missing > static_cast<float>(tally.changes[level]); ++level)
    missing -= static_cast<float>(tally.changes[level]);
  const float part = missing / static_cast<float>(tally.changes[level]);
  return kSigmaOverQuantile *
         square_root(energy_of(level) + part * (energy_of(level + 1) - energy_of(level)));
}

// A band that holds only detail would read too high, so each is bounded by the others: noise grows no faster
// than the root of the brightness, and falls slowly. A band without blocks follows the nearest that has some.
template <class Sigma>
CUDAIMAGE_HOST_DEVICE float bounded_by_other_bands(int band, Sigma sigma_of) {
  constexpr float kSlack = 1.07F;
  float bound = INFINITY, nearest = kUnknown, slack = 1;
  for (int distance = 0; distance < NoiseCurve::kBands; ++distance, slack *= kSlack) {
    for (const int other : {band - distance, band + distance}) {
      if (other < 0 || other >= NoiseCurve::kBands || sigma_of(other) == kUnknown) continue;
      const float growth = square_root(whole_float(2 * band + 1) * reciprocal(whole_float(2 * other + 1)));
      bound = fminf(bound, sigma_of(other) * fmaxf(slack, other < band ? kSlack * growth : 1));
      if (nearest == kUnknown) nearest = sigma_of(other);
    }
  }
  return fminf(bound, nearest);
}

}  // namespace cudaimage::denoising
