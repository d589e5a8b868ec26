// Measures each layer's noise in a sample of its 8x8 blocks, and tells whether the picture follows a cut.
#pragma once

#include "kernels/denoise/tallies.hpp"

namespace cudaimage::denoising {

class Survey {
  static constexpr int kBlock = 8;
  static constexpr int kMostBlocks = 4096;  // of a layer
  static constexpr int kBands = NoiseCurve::kBands;
  using Samples = Patch<kBlock>;

 public:
  static constexpr int kThreads = 128, kResident = 2;

  struct Shared {
    BandTally bands[kBands];
    OctaveSums octaves[kBands];
    Grain grain[kBands];
    float changes[kBands];
    float alone[kBands], compared[kBands], mismatched[kBands];
  };

  // `gauge` may be null.
  Survey(const Frame& frame, Tallies* tallies, float* gauge)
      : frame_(frame),
        tallies_(tallies),
        gauge_(gauge),
        teams_(clamp(divide_up(block_count(0), kThreads), 1, kMostBlocks / kThreads)) {}

  int tile_count() const { return teams_ * roles() * frame_.layers.count; }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void run(Team team, Shared& shared, int tile) const {
    const int layer = tile / (teams_ * roles());
    const bool compares = tile / teams_ % roles() == 1;
    team.template each<kThreads>(
        [&](int index) { tally_block(team, layer, tile % teams_ * kThreads + index, compares); });
    if (team.is_last(tallies_[layer].arrivals, teams_ * roles())) conclude(team, shared, layer);
  }

 private:
  // The stage takes as long as one thread does, so one tallies a block's grain and another its change.
  CUDAIMAGE_HOST_DEVICE int roles() const { return frame_.past.exists() ? 2 : 1; }

  CUDAIMAGE_HOST_DEVICE int block_count(int layer) const {
    const ComponentView& view = frame_.layers.layer[layer].view;
    return view.width / kBlock * (view.height / kBlock);
  }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void tally_block(Team team, int layer, int index, bool compares) const {
    const int blocks = block_count(layer);
    if (index >= blocks) return;
    // A prime step scatters the sample, which an even one would line up in columns.
    constexpr unsigned kScatter = 1'000'003;
    const int block = blocks <= kMostBlocks ? index : static_cast<int>(index * kScatter % blocks);
    const Layer& own = frame_.layers.layer[layer];
    const int across = own.view.width / kBlock;
    const int left = block % across * kBlock, top = block / across * kBlock;

    Samples samples = read_block(own.view, left, top);
    const float brightness = samples.mean() / (frame_.layers.white() + 1);
    BandTally& tally =
        tallies_[layer]
            .bands[own.is_chroma ? 0 : std::min(static_cast<int>(brightness * kBands), kBands - 1)];
    const Kind kind = classify(samples, own);
    if (kind == Kind::Clipped) return;
    if (compares) return tally_change(team, tally, layer, left, top);
    if (kind == Kind::Plain) return team.add(tally.plain_blocks, 1);
    tally_grain(team, tally, samples);
  }

  CUDAIMAGE_HOST_DEVICE Samples read_block(const ComponentView& view, int left, int top) const {
    if (frame_.layers.bits > 8) return read_inside<kBlock, uint16_t, 0>(view, left, top);
    return view.step == 1 ? read_inside<kBlock, uint8_t, 1>(view, left, top)
                          : read_inside<kBlock, uint8_t, 0>(view, left, top);
  }

  // Graphics, bars and burnt-out skies have no noise, and say nothing of the rest.
  enum class Kind { Grainy, Plain, Clipped };

  CUDAIMAGE_HOST_DEVICE Kind classify(const Samples& samples, const Layer& layer) const {
    float least = INFINITY, most = 0;
    samples.each([&](int x, int y) {
      least = fminf(least, samples.at[y][x]);
      most = fmaxf(most, samples.at[y][x]);
    });
    int at_least = 0, at_most = 0;
    samples.each([&](int x, int y) {
      at_least += samples.at[y][x] == least;
      at_most += samples.at[y][x] == most;
    });
    constexpr int kClipped = 4, kPlain = 24;
    const float white = frame_.layers.white();
    if ((least == 0 && at_least >= kClipped) || (most == white && at_most >= kClipped)) return Kind::Clipped;
    if (at_least < kPlain && at_most < kPlain) return Kind::Grainy;
    const float plain = at_least > at_most ? least : most;
    constexpr float kLimitedBlack = 17.0F / 255, kLimitedWhite = 234.0F / 255;
    const bool at_an_end = plain <= kLimitedBlack * white || plain >= kLimitedWhite * white;
    return at_an_end && !layer.is_chroma ? Kind::Clipped : Kind::Plain;
  }

  // The orthonormal DCT of eight values that lie `step` apart.
  template <int kStep>
  static CUDAIMAGE_HOST_DEVICE void transform(const float* from, float* to) {
    constexpr float kCosines[] = {
        0.5F, 0.49039264F, 0.46193977F, 0.41573481F, 0.35355339F, 0.27778512F, 0.19134172F, 0.09754516F, 0};
    CUDAIMAGE_UNROLL
    for (int frequency = 0; frequency < kBlock; ++frequency) {
      float sum = 0;
      CUDAIMAGE_UNROLL
      for (int index = 0; index < kBlock / 2; ++index) {
        const int turn = frequency == 0 ? 4 : (2 * index + 1) * frequency % 32;
        const int folded = turn > 16 ? 32 - turn : turn;
        const float mirrored = from[(kBlock - 1 - index) * kStep];
        sum += (folded > 8 ? -kCosines[16 - folded] : kCosines[folded]) *
               (from[index * kStep] + (frequency % 2 == 0 ? mirrored : -mirrored));
      }
      to[frequency * kStep] = sum;
    }
  }

  template <class Team>
  static CUDAIMAGE_HOST_DEVICE void tally_grain(Team team, BandTally& tally, const Samples& samples) {
    float rows[kBlock * kBlock], spectrum[kBlock * kBlock];
    CUDAIMAGE_UNROLL
    for (int y = 0; y < kBlock; ++y) transform<1>(samples.at[y], &rows[y * kBlock]);
    CUDAIMAGE_UNROLL
    for (int x = 0; x < kBlock; ++x) transform<kBlock>(&rows[x], &spectrum[x]);
    float diagonals[2 * kBlock] = {};
    Samples::each([&](int x, int y) { diagonals[x + y] += squared(spectrum[y * kBlock + x]); });

    // Diagonal n has n + 1 frequencies.
    const int level = level_of((diagonals[1] + diagonals[2] + diagonals[4] + diagonals[6]) / 17);
    constexpr float kMostParts = 16 * kSumParts;
    const float to_parts = kSumParts / energy_of(level);
    team.add(tally.blocks[level], 1);
    team.add(tally.lower_sums[level], nearest_whole(fminf(diagonals[3] / 4 * to_parts, kMostParts)));
    team.add(tally.higher_sums[level], nearest_whole(fminf(diagonals[5] / 6 * to_parts, kMostParts)));
  }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void tally_change(Team team, BandTally& tally, int layer, int left, int top) const {
    const Vector motion = frame_.motion_at(frame_.layers.layer[layer], left, top);
    float sum = 0, squares = 0, detail = 0;
    CUDAIMAGE_KEEP_LOOP
    for (int cell = 0; cell < 4; ++cell) {
      const int cell_left = left + cell % 2 * kCell, cell_top = top + cell / 2 * kCell;
      const auto samples = read_picture<kCell>(frame_.layers, layer, cell_left, cell_top);
      const auto means = read_moved_means(frame_, layer, cell_left, cell_top, motion);
      const float mean = means.mean();
      means.each([&](int x, int y) {
        detail += squared(means.at[y][x] - mean);
        const float difference = samples.at[y][x] - means.at[y][x] * frame_.layers.from_history();
        sum += difference;
        squares += squared(difference);
      });
    }
    if (squares == 0) return;  // a repeated picture, or an overlay
    const float variance = 1 + frame_.past.variance(layer, (left + nearest_whole(motion.x)) / kCell,
                                                    (top + nearest_whole(motion.y)) / kCell);
    constexpr float kSamples = kBlock * kBlock;
    const float of_mean = sum * sum / kSamples;
    // Motion is never quite that of the whole tile, nor interpolation exact. What that leaves is no noise.
    constexpr float kDetailLeft = 0.03F;
    const float left_by_motion =
        motion.is_zero() ? 0 : kDetailLeft * detail * squared(frame_.layers.from_history());
    const float change = fmaxf(squares - of_mean - left_by_motion, 0) / (kSamples - 1);
    team.add(tally.changes[level_of(change / variance)], 1);
    constexpr float kMeanWeight = 0.25F;  // JPEG and sensors leave more noise in a mean than in the rest
    team.add(tally.mismatches[level_of(fmaxf(change, of_mean * kMeanWeight) / variance)], 1);
  }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void conclude(Team team, Shared& shared, int layer) const {
    constexpr int kWords = sizeof(BandTally) / sizeof(unsigned);
    team.template each<kBands * kWords>([&](int index) {
      reinterpret_cast<unsigned*>(shared.bands)[index] =
          team.settled(reinterpret_cast<unsigned*>(tallies_[layer].bands)[index]);
    });
    team.template each<kBands * kOctaves>([&](int index) {
      const BandTally& tally = shared.bands[index / kOctaves];
      OctaveSums& sums = shared.octaves[index / kOctaves];
      sums.blocks[index % kOctaves] = octave_sum(tally.blocks, index % kOctaves);
      sums.changes[index % kOctaves] = octave_sum(tally.changes, index % kOctaves);
      sums.mismatches[index % kOctaves] = octave_sum(tally.mismatches, index % kOctaves);
    });
    // Whole warps take one of these jobs each, so that they run side by side.
    constexpr int kWarp = 32, kClearers = kThreads - 2 * kWarp;
    team.template each<kThreads>([&](int index) {
      const int band = index % kWarp;
      if (index >= 2 * kWarp) {
        for (int word = index - 2 * kWarp; word <= kBands * kWords; word += kClearers)
          reinterpret_cast<unsigned*>(&tallies_[layer])[word] = 0;
      } else if (band < kBands && index < kWarp) {
        shared.grain[band] = measure_grain(shared.bands[band], shared.octaves[band]);
      } else if (band < kBands) {
        shared.compared[band] = total_of(shared.octaves[band].changes);
        shared.changes[band] =
            measure_change(shared.bands[band], shared.octaves[band], shared.compared[band]);
      }
    });
    team.template each<kBands>([&](int band) { conclude_band(shared, layer, band); });
    team.template each<1>([&](int) { conclude_layer(shared, layer); });
  }

  // Where most of a picture is plain, it is a clean one, and any grain in it is meant.
  static CUDAIMAGE_HOST_DEVICE float belief_in_noise(const Shared& shared) {
    float grainy = 0, all = 1;
    for (int band = 0; band < kBands; ++band) {
      grainy += shared.grain[band].blocks;
      all += shared.grain[band].blocks + static_cast<float>(shared.bands[band].plain_blocks);
    }
    return clamp(4 * grainy / all - 1, 0.0F, 1.0F);
  }

  // A band with few blocks may hold only an overlay or something that moves, so it leans on the others.
  static CUDAIMAGE_HOST_DEVICE float change_in(const Shared& shared, int band) {
    float weights = 0, sum = 0;
    for (int other = 0; other < kBands; ++other) {
      if (shared.changes[other] == kUnknown) continue;
      const auto distance = static_cast<float>(other - band);
      constexpr float kFalloff = 3;
      const float weight = squared(shared.compared[other] * reciprocal(1 + kFalloff * squared(distance)));
      weights += weight;
      sum += weight * shared.changes[other];
    }
    return weights > 0 ? sum / weights : kUnknown;
  }

  CUDAIMAGE_HOST_DEVICE void conclude_band(Shared& shared, int layer, int band) const {
    const float belief = belief_in_noise(shared);
    const auto grain = [&](float Grain::*which) {
      return belief *
             fmaxf(bounded_by_other_bands(band, [&](int other) { return shared.grain[other].*which; }), 0);
    };
    const float alone = grain(&Grain::sigma);
    const float measured = change_in(shared, band);
    // More than this is no noise, but a change of the whole scene.
    constexpr float kMostOverGrain = 1.5F, kRounding = 0.5F;
    const float most = kMostOverGrain * grain(&Grain::most_sigma) + kRounding;
    const float changing = measured == kUnknown ? alone : fminf(measured, most);

    FrameNoise& noise = *frame_.noise;
    shared.alone[band] = noise.alone[layer].sigmas[band] = alone;
    noise.changing[layer].sigmas[band] = changing;
    constexpr float kLeastShare = 0.7F, kMostShare = 1.3F;
    noise.with_history[layer].sigmas[band] = clamp(alone, kLeastShare * changing, kMostShare * changing);

    constexpr float kCutEnergy = 4, kRoundingEnergy = 4;
    shared.mismatched[band] = total_from(level_of(kCutEnergy * squared(changing) + kRoundingEnergy),
                                         shared.bands[band].mismatches, shared.octaves[band].mismatches);
  }

  CUDAIMAGE_HOST_DEVICE void conclude_layer(const Shared& shared, int layer) const {
    float compared = 0, mismatched = 0, blocks = 0, sigmas = 0;
    for (int band = 0; band < kBands; ++band) {
      compared += shared.compared[band];
      mismatched += shared.mismatched[band];
      blocks += shared.grain[band].blocks;
      sigmas += shared.grain[band].blocks * shared.alone[band];
    }
    // Blocks that are repeated exactly were not compared, and are no sign of a cut.
    const auto surveyed = static_cast<float>(std::min(block_count(layer), int{kMostBlocks}));
    constexpr float kCutShare = 0.6F;
    frame_.noise->is_cut[layer] = mismatched > fmaxf(kCutShare * compared, surveyed / 4);
    if (gauge_ && layer == frame_.layers.leading)
      publish(*gauge_, sigmas / fmaxf(blocks, 1) / frame_.layers.step);
  }

  static CUDAIMAGE_HOST_DEVICE void publish(float& to, float value) {
#ifdef __CUDA_ARCH__
    to = value;
#else
    __atomic_store(&to, &value, __ATOMIC_RELAXED);
#endif
  }

  Frame frame_;
  Tallies* tallies_;
  float* gauge_;
  int teams_;  // for each layer
};

}  // namespace cudaimage::denoising
