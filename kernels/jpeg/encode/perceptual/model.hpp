// What errors cost to the eye, and coefficients in bits. tuning/fit.py fits the numbers.
#pragma once

#include <array>

namespace cudaimage::jpeg::encoder {

// A frequency's radius counts half waves in a block. Chroma's are those of a block at 4:2:0.
inline constexpr std::array kModelRadii = {1.0, 2.0, 3.5, 5.0, 7.0, 10.0};
inline constexpr std::array kModelQualities = {1.0,  5.0,  10.0, 20.0, 35.0, 50.0,
                                               65.0, 75.0, 85.0, 92.0, 96.0, 99.0};

// Steps, scales, weights and energies are logarithms to base 2.
struct ComponentModel {
  double dc_step;  // at a scale of 0
  std::array<double, kModelRadii.size()> ac_steps;
  double dc_power, low_power, high_power;  // how steps follow the scale: at DC, and at the radii 1 and 7
  double weight, weight_tilt;              // the bits that a squared error of one step is worth
  double energy_floor;                     // a variance below which a block is flat
  double by_low, by_high, by_mean;         // how the two bands' energies, and brightness, lower the weight
  double tilt_by_low, tilt_by_high;
  double code_bits, size_bits;     // of a lone 1, and for each further bit of a level
  double run_bits, run_size_bits;  // for each doubling of the run before it, and more by size
  double sharpening;               // undoes the blur of halving chroma and enlarging it again
  double full_size_step;           // added for chroma that is not subsampled
};

// Those that look like libjpeg at kModelQualities.
using Scales = std::array<double, kModelQualities.size()>;

struct Model {
  std::array<ComponentModel, 3> components;
  Scales subsampled_scales, full_size_scales, grey_scales;
};

}  // namespace cudaimage::jpeg::encoder
