// Turns a layer's tallies into what the later stages need to know, and clears them.
#pragma once

#include "kernels/denoise/estimate.hpp"
#include "kernels/denoise/patch.hpp"

namespace cudaimage::denoising {

class Conclusion {
 public:
  static constexpr int kThreads = 128;

  struct Shared {
    Sources<Histogram> histograms;
    Sources<Reading> readings;
    float plain_blocks, still_plain_blocks;
  };

  // `gauge` may be null.
  CUDAIMAGE_HOST_DEVICE Conclusion(const Frame& frame, int layer, int surveyed_blocks, float amount,
                                   float* gauge)
      : noise_(frame.noise[layer]),
        is_chroma_(frame.layers.layer[layer].is_chroma),
        step_(frame.layers.step),
        surveyed_(static_cast<float>(surveyed_blocks)),
        amount_(amount),
        gauge_(gauge),
        coarse_noise_before_(frame.past.exists() ? &frame.past.coarse_noise.at(layer, 0) : nullptr),
        coarse_noise_(frame.next.exists() ? &frame.next.coarse_noise.at(layer, 0) : nullptr) {}

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void draw(Team team, Shared& shared, Tallies& tallies) const {
    team.template each<kHistograms * kOctaves>([&](int index) {
      const int histogram = index / kOctaves, octave = index % kOctaves;
      float sum = 0;
      unrolled<kOctaveLevels>([&](int part) {
        const int level = octave * kOctaveLevels + part;
        const float unit = histogram < Sources<char>::kSums ? 1 : energy_of(level) / kSumParts;
        sum += shared.histograms[histogram].counts[level] =
            unit * static_cast<float>(team.settled(tallies.histograms[histogram][level]));
      });
      shared.histograms[histogram].octaves[octave] = sum;
      if (index > 0) return;
      shared.plain_blocks = whole_float(team.settled(tallies.plain_blocks));
      shared.still_plain_blocks = whole_float(team.settled(tallies.still_plain_blocks));
    });
    team.template each<kThreads>([&](int index) {
      constexpr int kReaders = 64, kWords = sizeof(Tallies) / sizeof(unsigned);
      for (int word = index - kReaders; word >= 0 && word < kWords; word += kThreads - kReaders)
        reinterpret_cast<unsigned*>(&tallies)[word] = 0;
      if (index >= 2 * Sources<char>::kSums) return;
      Reading& reading = shared.readings[index / 2];
      const float blocks = shared.histograms[index / 2].total();
      (index % 2 == 0 ? reading.quiet : reading.typical) =
          read_energy(shared.histograms, index / 2, blocks, index % 2 == 1);
      if (index % 2 == 0) reading.blocks = blocks;
    });
    // Whole warps take one of these jobs each, so that they run side by side.
    constexpr int kWarp = 32;
    team.template each<3 * kWarp>([&](int index) {
      const int job = index / kWarp, lane = index % kWarp;
      if (lane >= (job == 0 ? Spectrum::kDiagonals + 1 : job == 1 ? NoiseCurve::kZones : 1)) return;
      const Estimate estimate(shared.readings, shared.plain_blocks, shared.still_plain_blocks, is_chroma_,
                              step_);
      if (job == 0) write_energies(estimate, lane);
      if (job == 1) write_zone(estimate, lane);
      if (job == 2) write_totals(estimate, shared);
    });
  }

 private:
  static constexpr int kHistograms = Sources<char>::kCount;

  // The place after the diagonals stands for the energy of a sample.
  CUDAIMAGE_HOST_DEVICE void write_energies(const Estimate& estimate, int place) const {
    const bool is_diagonal = place < Spectrum::kDiagonals;
    const auto of = [&](const Bands& bands) { return is_diagonal ? bands.at(place) : bands.of_sample(); };
    const auto in = [&](Spectrum& spectrum) -> float& {
      return is_diagonal ? spectrum.diagonals[place] : spectrum.of_sample;
    };
    const auto scaled = [&](float energy, const Bands& bands) {
      return squared(amount_) * estimate.to_remove(energy, bands);
    };
    const float changing = scaled(of(estimate.changing), estimate.changing);
    in(noise_.alone.changing) = 0;
    in(noise_.alone.frozen) = scaled(of(estimate.alone), estimate.alone);
    in(noise_.with_history.changing) = changing;
    in(noise_.with_history.frozen) =
        scaled(of(estimate.changing) + of(estimate.frozen), estimate.changing) - changing;
  }

  CUDAIMAGE_HOST_DEVICE void write_zone(const Estimate& estimate, int zone) const {
    noise_.alone.curve.factors[zone] = is_chroma_ ? 1 : estimate.factor_alone(zone);
    noise_.with_history.curve.factors[zone] = noise_.temporal.curve.factors[zone] =
        is_chroma_ ? 1 : estimate.factor_changing(zone);
  }

  CUDAIMAGE_HOST_DEVICE void write_totals(const Estimate& estimate, const Shared& shared) const {
    const Bands& changing = estimate.changing;
    Bands all = changing;
    unrolled<kBands>([&](int band) { all[band] += estimate.frozen[band]; });
    noise_.alone.is_there = amount_ > 0 && estimate.is_worth_removing(estimate.alone);
    noise_.with_history.is_there = amount_ > 0 && estimate.is_worth_removing(all);

    // Too much of the history leaves ghosts, so it follows a large amount only by its root.
    const float scale = at_most(amount_, squared(amount_));
    constexpr float kLeastEnergy = 0.0025F;
    const auto inverse = [&](float energy) { return reciprocal(at_least(kLeastEnergy, scale * energy)); };
    noise_.temporal.inverse_of_sample = inverse(changing.of_sample());
    noise_.temporal.inverse_of_cell =
        inverse(0.25F * changing[kCoarse] + 0.6F * changing[kLow] + 0.15F * changing[kMiddle]);
    noise_.temporal.inverse_of_area = inverse(changing[kCoarse]);
    noise_.temporal.inverse_spread = changing.flatness();

    noise_.is_cut = follows_a_cut(changing, shared);
    if (coarse_noise_) *coarse_noise_ = changing[kCoarse];
    if (!gauge_) return;
    const float found = (noise_.is_cut ? estimate.alone : all).of_sample();
    publish(*gauge_, square_root(found) * reciprocal(step_));
  }

  // At a cut, detail passes for noise that changes. So the flattest blocks and the last picture's noise bound
  // it.
  CUDAIMAGE_HOST_DEVICE bool follows_a_cut(const Bands& changing, const Shared& shared) const {
    if (!coarse_noise_before_) return false;
    const Series<Histogram>& changes = shared.histograms.change;
    const Series<Reading>& picture = shared.readings.picture;
    const auto blocks_within = [&](float multiple, const Histogram& histogram, float noise) {
      constexpr float kRounding = 2;
      return histogram.total_below({level_of(multiple * (noise + kRounding * squared(step_))), 0});
    };
    const float most_coarse =
        at_least(*coarse_noise_before_, picture.bands[is_chroma_ ? kLow : kMiddle].quiet);
    const float matched =
        at_most(blocks_within(4, changes.overall, at_most(2 * picture.overall.quiet, changing.overall())),
                blocks_within(12, changes.bands[kCoarse], at_most(most_coarse, changing[kCoarse])));
    // Blocks that are repeated exactly were not compared, and are no sign of a cut.
    constexpr float kCutShare = 0.6F;
    const float compared = shared.readings.change.overall.blocks;
    return compared - matched > at_least(kCutShare * compared, surveyed_ / 4);
  }

  static CUDAIMAGE_HOST_DEVICE void publish(float& to, float value) {
#ifdef __CUDA_ARCH__
    to = value;
#else
    __atomic_store(&to, &value, __ATOMIC_RELAXED);
#endif
  }

  LayerNoise& noise_;
  bool is_chroma_;
  float step_, surveyed_, amount_;
  float* gauge_;
  const float* coarse_noise_before_;
  float* coarse_noise_;
};

}  // namespace cudaimage::denoising
