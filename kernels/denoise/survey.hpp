// Tallies the spectra of a sample of each layer's 8x8 blocks, and of their differences from the history. The
// team that ends last draws the conclusion.
#pragma once

#include "kernels/denoise/conclusion.hpp"
#include "kernels/denoise/dct.hpp"

namespace cudaimage::denoising {

class Survey {
  static constexpr int kMostBlocks = 2048;  // of a layer
  // A block that straddles four of a codec's shows their noise even if the codec has flattened each.
  static constexpr int kOffGrid = kBlock / 2;

 public:
  static constexpr int kThreads = Conclusion::kThreads, kResident = 2;

  using Shared = Conclusion::Shared;

  // `gauge` may be null.
  Survey(const Frame& frame, Tallies* tallies, float amount, float* gauge)
      : frame_(frame),
        tallies_(tallies),
        amount_(amount),
        gauge_(gauge),
        teams_(clamp(divide_up(block_count(0), kThreads), 1, kMostBlocks / kThreads)) {}

  int tile_count() const { return teams_ * roles() * frame_.layers.count; }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void run(Team team, Shared& shared, int tile) const {
    const int layer = tile / (teams_ * roles());
    const bool compares = tile / teams_ % roles() == 1;
    team.template each<kThreads>(
        [&](int index) { tally_block(team, layer, tile % teams_ * kThreads + index, compares); });
    if (!team.is_last(tallies_[layer].arrivals, teams_ * roles())) return;
    const int surveyed = std::min(block_count(layer), int{kMostBlocks});
    Conclusion(frame_, layer, surveyed, amount_, layer == 0 ? gauge_ : nullptr)
        .draw(team, shared, tallies_[layer]);
  }

 private:
  // The stage takes as long as one thread does, so one tallies a block and another its change.
  CUDAIMAGE_HOST_DEVICE int roles() const { return frame_.past.exists() ? 2 : 1; }

  static CUDAIMAGE_HOST_DEVICE int blocks_along(int length) {
    return std::max(length - kOffGrid, 0) / kBlock;
  }

  CUDAIMAGE_HOST_DEVICE int block_count(int layer) const {
    const ComponentView& view = frame_.layers.layer[layer].view;
    return blocks_along(view.width) * blocks_along(view.height);
  }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void tally_block(Team team, int layer, int index, bool compares) const {
    const int blocks = block_count(layer);
    if (index >= blocks) return;
    // A prime step scatters the sample, which an even one would line up in columns.
    constexpr unsigned kScatter = 1'000'003;
    const int block = blocks <= kMostBlocks ? index : static_cast<int>(index * kScatter % blocks);
    const Layer& own = frame_.layers.layer[layer];
    const int across = blocks_along(own.view.width);
    const int left = block % across * kBlock + kOffGrid, top = block / across * kBlock + kOffGrid;

    const Block samples = samples_of(frame_.layers, layer).read<kBlock>(left, top);
    const Kind kind = classify(samples, own);
    if (kind == Kind::Clipped) return;
    Tallies& tallies = tallies_[layer];
    if (!compares && kind == Kind::Plain) return team.add(tallies.plain_blocks, 1);

    Bands energies = energies_of(samples);
    if (compares && !turn_into_change(energies, samples, layer, left, top)) {
      if (kind == Kind::Plain) team.add(tallies.still_plain_blocks, 1);
      return;
    }
    auto& series = compares ? tallies.histograms.change : tallies.histograms.picture;
    if (!compares && own.is_chroma) energies[kCoarse] = coarse_energy(layer, left, top);
    unrolled<kBands>([&](int band) {
      const int level = level_of(compares ? energies[band] : beside(energies, band));
      team.add(series.bands[band][level], 1);
      if (!compares) team.add(tallies.histograms.sums[band][level], parts_of(energies[band], level));
    });
    const int level = level_of(energies.overall());
    const int zone = static_cast<int>(samples.mean() * frame_.layers.to_brightness() * NoiseCurve::kZones);
    team.add(series.overall[level], 1);
    team.add(series.zones[own.is_chroma ? 0 : std::min(zone, NoiseCurve::kZones - 1)][level], 1);
  }

  // Graphics, bars and burnt-out skies have no noise, and say nothing of the rest.
  enum class Kind { Grainy, Plain, Clipped };

  CUDAIMAGE_HOST_DEVICE Kind classify(const Block& samples, const Layer& layer) const {
    Row<kBlock> highest = samples.rows[0], lowest = highest;
    unrolled<kBlock>([&](int y) {
      highest = larger(highest, samples.rows[y]);
      lowest = smaller(lowest, samples.rows[y]);
    });
    const float most = largest_of(larger(left_half(highest), right_half(highest)));
    const float least = -largest_of(smaller(left_half(lowest), right_half(lowest)) * -1.0F);
    // Samples are whole numbers, so each that differs counts 1.
    Row<kBlock> above_least{}, below_most{};
    unrolled<kBlock>([&](int y) {
      above_least = above_least + clamped(samples.rows[y] - least, 1);
      below_most = below_most + clamped(samples.rows[y] * -1.0F + most, 1);
    });
    const float are_least = 64 - sum_of(above_least), are_most = 64 - sum_of(below_most);

    constexpr float kClipped = 8.0F, kPlain = 30.0F;
    const float white = frame_.layers.white() - frame_.layers.step + 1;
    if (most >= white && are_most >= kClipped) return Kind::Clipped;
    if (are_least < kPlain && are_most < kPlain) return Kind::Grainy;
    const float plain = are_least > are_most ? least : most;
    constexpr float kLimitedBlack = 17.0F / 255, kLimitedWhite = 234.0F / 255;
    const bool at_an_end = plain <= kLimitedBlack * white || plain >= kLimitedWhite * white;
    return at_an_end && !layer.is_chroma ? Kind::Clipped : Kind::Plain;
  }

  static CUDAIMAGE_HOST_DEVICE Bands energies_of(const Block& samples) {
    const Block spectrum = spectrum_of(samples);
    Bands energies{};
    unrolled<kBlock>([&](int y) {
      const Row<kBlock> squares = squared(spectrum.rows[y]);
      unrolled<kBlock>([&](int x) { energies[band_of(x + y)] += squares[x]; });
    });
    unrolled<kBands>([&](int band) { energies[band] *= 1 / coefficients_in(band); });
    return energies;
  }

  // The energy by which a band is sorted.
  static CUDAIMAGE_HOST_DEVICE float beside(const Bands& energies, int band) {
    return energies[band == kLow ? kMiddle : kLow] +
           energies[band == kLow || band == kMiddle ? kHigh : kMiddle];
  }

  // Of the five lowest frequencies in the 16x16 samples around a block, from the means of their cells.
  CUDAIMAGE_HOST_DEVICE float coarse_energy(int layer, int left, int top) const {
    float means[kCell * kCell];
    CUDAIMAGE_KEEP_LOOP
    for (int y = 0; y < kCell; ++y) {
      unrolled<kCell>([&](int x) {
        means[y * kCell + x] = samples_of(frame_.layers, layer)
                                   .read<kCell>(left + (x - 1) * kCell, top + (y - 1) * kCell)
                                   .mean();
      });
    }
    const auto rows = Patch<kCell>::of([&](int y) { return load_row<Row<kCell>>(means + y * kCell); });
    const Row<kCell> level{0.5F, 0.5F, 0.5F, 0.5F}, slope{0.653F, 0.271F, -0.271F, -0.653F},
        bend{0.5F, -0.5F, -0.5F, 0.5F};
    const auto energy = [&](Row<kCell> across, Row<kCell> down) {
      Row<kCell> sum{};
      unrolled<kCell>([&](int y) { sum = sum + rows.rows[y] * down[y]; });
      return squared(kCell * sum_of(sum * across));
    };
    return (energy(level, slope) + energy(slope, level) + energy(slope, slope) + energy(level, bend) +
            energy(bend, level)) /
           5;
  }

  // From the block's own energies to those of its difference from the history. False if there is none, as in
  // a repeated picture or an overlay.
  CUDAIMAGE_HOST_DEVICE bool turn_into_change(Bands& energies, const Block& samples, int layer, int left,
                                              int top) const {
    const Vector motion = frame_.motion_at(frame_.layers.layer[layer], left, top);
    Patch<kCell> moved[4];
    CUDAIMAGE_KEEP_LOOP
    for (int cell = 0; cell < 4; ++cell) {
      moved[cell] = read_moved(means_of(frame_.past, frame_.layers, layer), left + cell % 2 * kCell,
                               top + cell / 2 * kCell, motion);
    }
    const Bands change = energies_of(Block::of([&](int y) {
      const Row<kBlock> means =
          joined(moved[y / kCell * 2].rows[y % kCell], moved[y / kCell * 2 + 1].rows[y % kCell]);
      return samples.rows[y] - means * frame_.layers.from_history();
    }));
    const float variance = 1 + frame_.past.variance(layer, (left + nearest_whole(motion.x)) / kCell,
                                                    (top + nearest_whole(motion.y)) / kCell);
    // Motion is never quite that of the whole tile, nor interpolation exact. What that leaves is no noise.
    constexpr float kLeftOfMiddle = 0.004F, kLeftOfFiner = 0.02F;
    unrolled<kBands>([&](int band) {
      const float share =
          motion.is_zero() || band < kMiddle ? 0 : (band == kMiddle ? kLeftOfMiddle : kLeftOfFiner);
      energies[band] = at_least(0, change[band] - share * energies[band]) * reciprocal(variance);
    });
    return change.of_sample() > 0;
  }

  Frame frame_;
  Tallies* tallies_;
  float amount_;
  float* gauge_;
  int teams_;  // for each layer
};

}  // namespace cudaimage::denoising
