// A spectrum of noise in a few numbers.
#pragma once

#include "kernels/denoise/noise.hpp"

namespace cudaimage::denoising {

// Groups of frequencies. The coarse band lies below the others: it is a block's mean in a difference between
// pictures, and the lowest frequencies of 16x16 samples in one picture.
enum Band { kCoarse, kLow, kMiddle, kHigh, kFinest, kBands };

CUDAIMAGE_HOST_DEVICE constexpr Band band_of(int diagonal) {
  return static_cast<Band>((diagonal >= 1) + (diagonal >= 3) + (diagonal >= 5) + (diagonal >= 8));
}

CUDAIMAGE_HOST_DEVICE constexpr float coefficients_in(int band) {
  return band == kCoarse ? 1 : band == kLow ? 5 : band == kMiddle ? 9 : band == kHigh ? 21 : 28;
}

struct Bands {
  float energies[kBands];

  CUDAIMAGE_HOST_DEVICE float& operator[](int band) { return energies[band]; }
  CUDAIMAGE_HOST_DEVICE float operator[](int band) const { return energies[band]; }

  CUDAIMAGE_HOST_DEVICE float of_sample() const {
    float sum = 0;
    CUDAIMAGE_UNROLL
    for (int band = 0; band < kBands; ++band) sum += coefficients_in(band) * energies[band];
    return sum / 64;
  }

  // 1 for white noise, and less the more of it lies in few frequencies.
  CUDAIMAGE_HOST_DEVICE float flatness() const {
    float squares = 0;
    CUDAIMAGE_UNROLL
    for (int band = 0; band < kBands; ++band) squares += coefficients_in(band) / 64 * squared(energies[band]);
    return squares > 0 ? of_sample() * reciprocal(square_root(squares)) : 1;
  }

  // These two bands have the least detail among those that JPEG keeps.
  CUDAIMAGE_HOST_DEVICE float overall() const { return 0.3F * energies[kMiddle] + 0.7F * energies[kHigh]; }

  // The deviation goes in a line from the middle of one band to that of the next.
  CUDAIMAGE_HOST_DEVICE float at(int diagonal) const {
    constexpr float kMiddles[kBands] = {0, 1.6F, 3.55F, 6.1F, 10};
    float sigma = square_root(energies[0]);
    CUDAIMAGE_UNROLL
    for (int band = 1; band < kBands; ++band) {
      sigma += (square_root(energies[band]) - square_root(energies[band - 1])) *
               ramp(whole_float(diagonal), kMiddles[band - 1], kMiddles[band]);
    }
    return squared(sigma);
  }
};

}  // namespace cudaimage::denoising
