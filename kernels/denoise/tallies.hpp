// Histograms of the energies in a layer's blocks, and their quantiles.
#pragma once

#include <bit>

#include "kernels/denoise/bands.hpp"

namespace cudaimage::denoising {

// One of each thing for the bands, for one energy of the whole block, and for that in each zone of
// brightness.
template <class T>
struct Series {
  T bands[kBands];
  T overall;
  T zones[NoiseCurve::kZones];
};

// Of the picture itself, and of its difference from the history. A band of the picture goes by the energy in
// the bands beside it, and has its own energy in `sums`. That finds the flattest blocks without favouring
// those whose noise happens to be weak.
template <class T>
struct Sources {
  static constexpr int kInSeries = sizeof(Series<char>), kSums = 2 * kInSeries, kCount = kSums + kBands;

  Series<T> picture, change;
  T sums[kBands];

  CUDAIMAGE_HOST_DEVICE T& operator[](int index) { return reinterpret_cast<T*>(this)[index]; }
};

// An energy's level is its logarithm, four to an octave.
inline constexpr int kOctaveLevels = 4, kOctaves = 40, kLevels = kOctaves * kOctaveLevels;
inline constexpr int kLevelShift = 21;
inline constexpr int kFirstLevel = std::bit_cast<int>(0x1p-6F) >> kLevelShift;

CUDAIMAGE_HOST_DEVICE int level_of(float energy) {
  return clamp((std::bit_cast<int>(energy) >> kLevelShift) - kFirstLevel, 0, kLevels - 1);
}

// Where a level begins.
CUDAIMAGE_HOST_DEVICE float energy_of(int level) {
  return std::bit_cast<float>((level + kFirstLevel) << kLevelShift);
}

// A sum counts in these parts of its level's energy.
inline constexpr float kSumParts = 4096;

CUDAIMAGE_HOST_DEVICE unsigned parts_of(float energy, int level) {
  constexpr float kMostMultiple = 256;
  return nearest_whole(kSumParts * at_most(kMostMultiple, energy * reciprocal(energy_of(level))));
}

// Whole numbers, so the order of the blocks changes nothing. They are zero between frames.
struct alignas(16) Tallies {
  Sources<unsigned[kLevels]> histograms;
  // Graphics show no noise at all, and are in none of the histograms.
  unsigned plain_blocks, still_plain_blocks;
  unsigned arrivals;
};

// A histogram with its sums by octave, which let one thread cross it in few steps.
struct Histogram {
  float counts[kLevels];  // or energies
  float octaves[kOctaves];
  unsigned spreads_the_banks;

  // A part of the way through a level.
  struct Place {
    int level;
    float part;

    CUDAIMAGE_HOST_DEVICE float energy() const {
      return energy_of(level) + part * (energy_of(level + 1) - energy_of(level));
    }
  };

  CUDAIMAGE_HOST_DEVICE float total(int end_octave = kOctaves) const {
    float sum = 0;
    CUDAIMAGE_UNROLL
    for (int octave = 0; octave < kOctaves; ++octave) sum += octave < end_octave ? octaves[octave] : 0;
    return sum;
  }

  CUDAIMAGE_HOST_DEVICE float total_below(Place place) const {
    float sum = total(place.level / kOctaveLevels) + place.part * counts[place.level];
    for (int level = place.level; level % kOctaveLevels != 0;) sum += counts[--level];
    return sum;
  }

  // Below which so many blocks lie, from above 0 to below total().
  CUDAIMAGE_HOST_DEVICE Place place_of(float blocks) const {
    int level = 0;
    float sum = 0, missing = blocks;
    CUDAIMAGE_UNROLL
    for (int octave = 0; octave < kOctaves; ++octave) {
      sum += octaves[octave];
      if (sum < blocks) level = (octave + 1) * kOctaveLevels, missing = blocks - sum;
    }
    for (; missing > counts[level]; ++level) missing -= counts[level];
    return {level, missing * reciprocal(counts[level])};
  }
};

}  // namespace cudaimage::denoising
