// What is known of a layer's noise. An energy is a mean square, in the samples' units.
#pragma once

#include "kernels/denoise/row.hpp"

namespace cudaimage::denoising {

// The energy of a coefficient of the 8x8 DCT, by the sum of its two frequencies. Each is the variance of a
// sample if the noise is white. Codecs and the cameras' own filters leave more in the first ones.
struct Spectrum {
  static constexpr int kDiagonals = 16;  // the last is padding

  float diagonals[kDiagonals];
  float of_sample;
};

// A factor of the energy, in the middle of each of a few equal zones of brightness.
struct NoiseCurve {
  static constexpr int kZones = 8;

  float factors[kZones];

  // `brightness` goes from 0 to 1.
  CUDAIMAGE_HOST_DEVICE float at(float brightness) const {
    const float place = at_most(kZones - 1.001F, at_least(0, brightness * kZones - 0.5F));
    const int zone = static_cast<int>(place);
    return factors[zone] + (place - static_cast<float>(zone)) * (factors[zone + 1] - factors[zone]);
  }
};

// What differs from picture to picture, as the merge needs it: the reciprocals of energies.
struct TemporalNoise {
  float inverse_of_sample;
  float inverse_of_cell, inverse_of_area;  // of the mean of one cell and of nine, times the number of samples
  float inverse_spread;                    // of how much a cell's energy varies, against that of white noise
  NoiseCurve curve;
};

// What the spatial filter is to remove.
struct SpatialNoise {
  Spectrum changing;  // the history averages this part out
  Spectrum frozen;    // a codec repeats this part
  NoiseCurve curve;
  bool is_there;
};

struct LayerNoise {
  TemporalNoise temporal;
  SpatialNoise alone, with_history;
  bool is_cut;
};

}  // namespace cudaimage::denoising
