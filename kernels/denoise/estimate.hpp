// Tells a layer's noise from its detail and its motion.
//
// In one picture, the flattest blocks show the noise. But detail may be in all of them, and a codec flattens
// some whole. The differences from the history are the better witness, but they miss what a codec repeats.
// The constants were fitted for PSNR on films and photographs with added noise, coded as JPEG and H.264.
#pragma once

#include "kernels/denoise/tallies.hpp"

namespace cudaimage::denoising {

// Of one histogram. Both energies are the noise's if the blocks hold nothing else.
struct Reading {
  float blocks;
  float quiet, typical;

  CUDAIMAGE_HOST_DEVICE bool is_known() const { return blocks >= 8; }
};

// A quantile of the mean of so many squares of normal noise, after Wilson and Hilferty.
CUDAIMAGE_HOST_DEVICE float chi_squared_at(float share, float squares) {
  constexpr float kLogitOfOneSigma = 1.7F;
  const float sigmas = logf(share / (1 - share)) / kLogitOfOneSigma, variance = 2 * reciprocal(9 * squares);
  const float root = 1 - variance + sigmas * square_root(variance);
  return root * root * root;
}

// `index` is a place in the two series.
CUDAIMAGE_HOST_DEVICE float read_energy(Sources<Histogram>& histograms, int index, float blocks,
                                        bool is_typical) {
  // Shares of the blocks.
  constexpr float kQuietInPicture = 0.086F, kTypicalInPicture = 0.55F, kQuietInZone = 0.17F;
  constexpr float kQuietInChange = 0.4F, kTypicalInChange = 0.6F;
  if (blocks == 0) return 0;
  const bool is_change = index >= histograms.kInSeries;
  const int band = index % histograms.kInSeries;
  float share = is_typical ? kTypicalInChange : (is_change ? kQuietInChange : kQuietInZone);
  constexpr float kFewestForAMean = 24;
  if (index < kBands)
    share = is_typical ? kTypicalInPicture
                       : at_least(kQuietInPicture, at_most(0.5F, kFewestForAMean * reciprocal(blocks)));
  const Histogram::Place place = histograms[index].place_of(share * blocks);
  if (index < kBands) return histograms.sums[band].total_below(place) * reciprocal(share * blocks);
  constexpr float kSquaresOverall = 30;
  return place.energy() *
         reciprocal(chi_squared_at(share, band < kBands ? coefficients_in(band) : kSquaresOverall));
}

class Estimate {
 public:
  CUDAIMAGE_HOST_DEVICE Estimate(const Sources<Reading>& readings, float plain_blocks,
                                 float still_plain_blocks, bool is_chroma, float step)
      : picture_(readings.picture), change_(readings.change), is_chroma_(is_chroma), unit_(squared(step)) {
    measure_alone(belief(picture_.overall.blocks, plain_blocks));
    changing = alone;
    if (change_.overall.is_known()) measure_changing(belief(change_.overall.blocks, still_plain_blocks));
    // The two never quite agree, so only a clear lack of change shows that noise is repeated.
    constexpr float kAllNew = 0.85F, kAllRepeated = 0.45F;
    const float repeated = alone.overall() > 0
                               ? ramp(changing.overall() * reciprocal(alone.overall()), kAllNew, kAllRepeated)
                               : 0;
    CUDAIMAGE_UNROLL
    for (int band = 0; band < kBands; ++band)
      frozen[band] = repeated * at_least(0, alone[band] - changing[band]);
  }

  // A zone that holds only detail would read too high, so each is bounded by the others: the energy grows no
  // faster than the brightness, and falls slowly. A zone without blocks follows the nearest that has some.
  CUDAIMAGE_HOST_DEVICE float factor_alone(int zone) const {
    constexpr float kSlack = 1.15F;
    constexpr float kNone = 1e30F;
    float bound = kNone, nearest = kNone, slack = 1;
    for (int distance = 0; distance < NoiseCurve::kZones; ++distance, slack *= kSlack) {
      for (const int other : {zone - distance, zone + distance}) {
        if (other < 0 || other >= NoiseCurve::kZones || !picture_.zones[other].is_known()) continue;
        const float energy = picture_.zones[other].quiet;
        const float growth = whole_float(2 * zone + 1) * reciprocal(whole_float(2 * other + 1));
        bound = at_most(bound, energy * at_least(slack, other < zone ? kSlack * growth : 1));
        if (nearest == kNone) nearest = energy;
      }
    }
    return nearest == kNone ? 1 : at_most(bound, nearest) * reciprocal(picture_.overall.quiet);
  }

  // A zone with few blocks may hold only an overlay or something that moves, so it leans on the others.
  CUDAIMAGE_HOST_DEVICE float factor_changing(int zone) const {
    float weights = 0, sum = 0;
    for (int other = 0; other < NoiseCurve::kZones; ++other) {
      const Reading& reading = change_.zones[other];
      if (!reading.is_known()) continue;
      constexpr float kFalloff = 3;
      const auto distance = static_cast<float>(other - zone);
      const float weight = squared(reading.blocks * reciprocal(1 + kFalloff * squared(distance)));
      weights += weight;
      sum += weight * reading.quiet;
    }
    constexpr float kMostOverAlone = 1.7F;
    const float alone_factor = factor_alone(zone);
    if (weights == 0) return alone_factor;
    return at_most(kMostOverAlone * alone_factor, sum * reciprocal(weights * change_.overall.quiet));
  }

  // What the spatial filter is to take for an energy of this noise.
  CUDAIMAGE_HOST_DEVICE float to_remove(float energy, const Bands& noise) const {
    // Any clean picture has about a step of noise.
    constexpr float kCleanEnergy = 0.8F, kNoisyEnergy = 1.3F;
    // Noise that a codec has made coarse comes in peaks, far above its mean.
    constexpr float kPeaksInLuma = 0.7F, kPeaksInChroma = 0.9F;
    return energy * ramp(energy * reciprocal(unit_), kCleanEnergy, kNoisyEnergy) *
           (1 + (is_chroma_ ? kPeaksInChroma : kPeaksInLuma) * (1 - noise.flatness()));
  }

  // Rounding would undo a smaller change.
  CUDAIMAGE_HOST_DEVICE bool is_worth_removing(const Bands& noise) const {
    constexpr float kLeastEnergy = 0.4F;
    Bands removed;
    CUDAIMAGE_UNROLL
    for (int band = 0; band < kBands; ++band) removed[band] = to_remove(noise[band], noise);
    return removed.of_sample() > kLeastEnergy * unit_;
  }

  Bands alone{}, changing{}, frozen{};

 private:
  // Where most of a picture is plain, it is a clean one, and any grain in it is meant.
  static CUDAIMAGE_HOST_DEVICE float belief(float grainy_blocks, float plain_blocks) {
    return squared(ramp(grainy_blocks * reciprocal(grainy_blocks + plain_blocks + 1), 0.25F, 0.5F));
  }

  // Detail fades from each band to the next. Noise is level up to some frequency, and only then falls.
  CUDAIMAGE_HOST_DEVICE void measure_alone(float belief) {
    if (!picture_.overall.is_known()) return;
    constexpr float kLevel = 1.8F, kFading = 8.0F;
    constexpr float kLevelAboveMiddle = 1.1F, kFadingAboveMiddle = 4.3F;
    constexpr float kLevelInChroma = 1.0F, kFadingInChroma = 6.5F;
    constexpr float kOverQuiet = 1.1F, kOverQuietInChroma = 1.3F;
    const float over_quiet = is_chroma_ ? kOverQuietInChroma : kOverQuiet;
    constexpr float kTiny = 1e-4F;
    float share = 0;
    CUDAIMAGE_UNROLL
    for (int band = kLow; band < kBands; ++band) {
      const float fall = picture_.bands[band - 1].quiet * reciprocal(picture_.bands[band].quiet + kTiny);
      // Only chroma has noise so coarse that it ends below the middle band.
      if (band == kLow && is_chroma_ && picture_.bands[kCoarse].is_known())
        share = ramp(fall, kFadingInChroma, kLevelInChroma);
      if (band == kMiddle) share = at_least(share, ramp(fall, kFading, kLevel));
      if (band == kHigh) share = at_least(share, ramp(fall, kFadingAboveMiddle, kLevelAboveMiddle));
      alone[band] = over_quiet * belief * share * picture_.bands[band].quiet;
    }
    // Below the band where it was found, the noise is at least as strong.
    CUDAIMAGE_UNROLL
    for (int band = kHigh; band >= kLow; --band)
      alone[band] = at_least(alone[band], at_most(over_quiet * picture_.bands[band].quiet, alone[band + 1]));
    // A fence or a fabric fills one band and leaves the others flat, but the whole block's energy shows it.
    constexpr float kMostOverWhole = 1.3F;
    const float scale = at_most(
        1, kMostOverWhole * over_quiet * picture_.overall.quiet * reciprocal(alone.overall() + kTiny));
    CUDAIMAGE_UNROLL
    for (int band = kLow; band < kBands; ++band) alone[band] *= scale;
    constexpr float kCoarseOverLow = 1.1F, kMostOverLowInChroma = 4.2F;
    alone[kCoarse] = kCoarseOverLow * alone[kLow];
    if (is_chroma_)
      alone[kCoarse] = clamp(picture_.bands[kCoarse].quiet, alone[kLow], kMostOverLowInChroma * alone[kLow]);
  }

  CUDAIMAGE_HOST_DEVICE void measure_changing(float belief) {
    // A codec that skips blocks makes the quiet ones too quiet, and motion makes the typical ones too loud.
    // In a picture with little grain, motion is the likelier cause.
    constexpr float kLittleGrain = 3.5F, kMuchGrain = 9;
    const float typical_share =
        0.5F * ramp(picture_.overall.typical * reciprocal(unit_), kLittleGrain, kMuchGrain);
    CUDAIMAGE_UNROLL
    for (int band = kFinest; band >= kLow; --band) {
      const Reading& reading = change_.bands[band];
      constexpr float kMostOverQuiet = 3;
      float energy =
          reading.quiet +
          typical_share * (at_most(kMostOverQuiet * reading.quiet, reading.typical) - reading.quiet);
      // More than the picture holds is no noise, but a change of the scene.
      constexpr float kMostOverPicture = 1.6F, kRounding = 0.25F;
      energy = belief * at_most(kMostOverPicture * picture_.bands[band].typical + kRounding * unit_, energy);
      constexpr float kMostRise = 2.2F, kMostRiseInChroma = 10.0F;
      if (band == kLow)
        energy = clamp(energy, changing[kMiddle],
                       (is_chroma_ ? kMostRiseInChroma : kMostRise) * changing[kMiddle]);
      changing[band] = energy;
    }
    constexpr float kLeastOverLow = 1.1F, kMostOverLow = 1.3F;
    changing[kCoarse] = at_most(kMostOverLow * changing[kLow],
                                at_least(kLeastOverLow * changing[kLow], change_.bands[kCoarse].typical));
  }

  const Series<Reading>& picture_;
  const Series<Reading>& change_;
  bool is_chroma_;
  float unit_;  // the square of a step between two values
};

}  // namespace cudaimage::denoising
