// Merges a picture into the history, cell by cell.
//
// The means of a cell have a variance: the noise that is left in them. Whatever sets them apart from the
// picture, beyond what noise explains, is added to it. The two are then weighed by their variances, as in a
// Kalman filter. Each cell tries the means that the motion brings and those that stay, as an overlay does.
#pragma once

#include "kernels/denoise/patch.hpp"

namespace cudaimage::denoising {

class Merge {
  // In cells. The rim of a tile only informs its neighbours.
  static constexpr int kWidth = 16, kHeight = 16;
  enum Origin { kStaying, kMoving, kOrigins };

  // Noise alone gives a square up to about `limit`. Each unit beyond it adds `slope` to a variance.
  struct Test {
    float limit, slope;

    CUDAIMAGE_HOST_DEVICE float excess(float square) const { return slope * at_least(0, square - limit); }
  };

  // Of a cell's differences from the means of one origin.
  struct alignas(16) Mismatch {
    float sum, squares, peak;
    float variance;  // of those means
  };

  struct Cell {
    Patch<kCell> samples;
    Patch<kCell> differences[kOrigins];  // the means less the samples
    float noise_factor;
    bool moves;
  };

  // Scaled so that noise alone gives an energy of 1 and a drift of ±1.
  struct alignas(8) Evidence {
    float energy, drift;
  };

  struct Verdict {
    Origin origin;
    float kept;      // the weight of its means
    float variance;  // of the result
  };

 public:
  static constexpr int kThreads = kWidth * kHeight, kResident = 2;

  struct Shared {
    Evidence evidence[kOrigins][kThreads];
  };

  Merge(const Frame& frame, int history)
      : frame_(frame),
        tiling_(frame.layers, (kWidth - 2) * kCell, (kHeight - 2) * kCell),
        least_gain_(1 / static_cast<float>(history + 1)) {}

  int tile_count() const { return tiling_.count(); }

  // The steps are short, so that a CPU has several cells under way.
  template <class Team>
  CUDAIMAGE_HOST_DEVICE void run(Team team, Shared& shared, int tile) const {
    const Tiling::Place place = tiling_.place(tile);
    const int layer = place.layer;
    const int left = place.column * (kWidth - 2) - 1, top = place.row * (kHeight - 2) - 1;
    const int across = frame_.layers.layer[layer].cells_across(),
              down = frame_.layers.layer[layer].cells_down();
    const Samples picture = samples_of(frame_.layers, layer);
    const TemporalNoise& noise = frame_.noise[layer].temporal;
    const bool afresh = frame_.starts_afresh();
    typename Team::template Own<Cell> cells;
    typename Team::template Own<Mismatch[kOrigins]> mismatches;
    typename Team::template Own<float[kOrigins]> excesses{};
    typename Team::template Own<Verdict> verdicts;

    team.each_alone([&](int index) {
      const int x = clamp(left + index % kWidth, 0, across - 1), y = clamp(top + index / kWidth, 0, down - 1);
      Cell& cell = cells[index];
      cell.samples = picture.read<kCell>(x * kCell, y * kCell);
      if (afresh) return;
      cell.noise_factor = noise.curve.at(cell.samples.mean() * frame_.layers.to_brightness());
      compare(cell, mismatches[index], layer, x, y);
    });
    if (!afresh) {
      team.template each<kThreads>([&](int index) {
        const auto consider = [&](Origin origin) {
          return weigh(mismatches[index][origin], noise, cells[index].noise_factor, excesses[index][origin]);
        };
        const Evidence staying = shared.evidence[kStaying][index] = consider(kStaying);
        shared.evidence[kMoving][index] = cells[index].moves ? consider(kMoving) : staying;
      });
      team.each_alone([&](int index) {
        if (!is_rim(index))
          verdicts[index] =
              judge(shared, index, mismatches[index], excesses[index], cells[index].moves, noise);
      });
    }
    team.each_alone([&](int index) {
      const int x = left + index % kWidth, y = top + index / kWidth;
      if (is_rim(index) || x >= across || y >= down) return;
      const Cell& cell = cells[index];
      if (afresh) return store(cell.samples, 1, layer, x, y);
      const Verdict verdict = verdicts[index];
      const auto means = Patch<kCell>::of([&](int row) {
        Row<kCell> differences = cell.differences[kStaying].rows[row];
        if (verdict.origin == kMoving) differences = cell.differences[kMoving].rows[row];
        return cell.samples.rows[row] + differences * verdict.kept;
      });
      store(means, verdict.variance, layer, x, y);
    });
  }

 private:
  static CUDAIMAGE_HOST_DEVICE bool is_rim(int index) {
    const int column = index % kWidth, row = index / kWidth;
    return column == 0 || row == 0 || column == kWidth - 1 || row == kHeight - 1;
  }

  CUDAIMAGE_HOST_DEVICE void compare(Cell& cell, Mismatch (&mismatches)[kOrigins], int layer, int x,
                                     int y) const {
    const auto consider = [&](Origin origin, const Patch<kCell>& means, float variance) {
      Row<kCell> sums{}, squares{}, peaks{};
      unrolled<kCell>([&](int row) {
        const Row<kCell> differences =
            means.rows[row] * frame_.layers.from_history() - cell.samples.rows[row];
        cell.differences[origin].rows[row] = differences;
        sums = sums + differences;
        squares = squares + squared(differences);
        peaks = larger(peaks, squared(differences));
      });
      mismatches[origin] = {sum_of(sums), sum_of(squares), largest_of(peaks), variance};
    };
    const Samples means = means_of(frame_.past, frame_.layers, layer);
    consider(kStaying, means.read<kCell>(x * kCell, y * kCell), frame_.past.variance(layer, x, y));
    const Vector motion = frame_.motion_at(frame_.layers.layer[layer], x * kCell, y * kCell);
    cell.moves = !motion.is_zero();
    if (!cell.moves) return;
    consider(kMoving, read_moved(means, x * kCell, y * kCell, motion),
             frame_.past.variance(layer, x + nearest_whole(motion.x / kCell),
                                  y + nearest_whole(motion.y / kCell)));
  }

  // `excess` is what the cell alone adds to the variance.
  static CUDAIMAGE_HOST_DEVICE Evidence weigh(const Mismatch& mismatch, const TemporalNoise& noise,
                                              float factor, float& excess) {
    const float scale = reciprocal(factor * (1 + mismatch.variance)),
                per_sample = scale * noise.inverse_of_sample;
    const float energy = mismatch.squares * per_sample / (kCell * kCell), drift = mismatch.sum / kCell;
    // One sample is enough for a thin stroke that has changed.
    constexpr Test kEnergy{3.5F, 0.5F}, kDrift{5.6F, 0.06F}, kPeak{22.0F, 0.08F};
    excess = kEnergy.excess((energy - 1) * noise.inverse_spread) +
             kDrift.excess(squared(drift) * scale * noise.inverse_of_cell) +
             kPeak.excess(mismatch.peak * per_sample);
    // A cell that has plainly changed raises doubt about its neighbours, and no more.
    constexpr float kMostEnergy = 8.0F, kMostDrift = 6.0F;
    return {at_most(kMostEnergy, energy),
            at_least(-kMostDrift, at_most(kMostDrift, drift * square_root(scale * noise.inverse_of_area)))};
  }

  // Over the nine cells around, which show a change that is too faint for one.
  static CUDAIMAGE_HOST_DEVICE Evidence gather(const Evidence* middle) {
    const auto sum = [](Evidence a, Evidence b, Evidence c) {
      return Evidence{a.energy + b.energy + c.energy, a.drift + b.drift + c.drift};
    };
    const auto of_row = [&](const Evidence* row) { return sum(row[-1], row[0], row[1]); };
    const Evidence all = sum(of_row(middle - kWidth), of_row(middle), of_row(middle + kWidth));
    return {all.energy * (1.0F / 9), all.drift * (1.0F / 3)};
  }

  CUDAIMAGE_HOST_DEVICE Verdict judge(const Shared& shared, int index, const Mismatch (&mismatches)[kOrigins],
                                      const float (&excesses)[kOrigins], bool moves,
                                      const TemporalNoise& noise) const {
    struct Doubt {
      float variance, energy;
    };
    const auto doubt_of = [&](Origin origin) {
      constexpr Test kEnergy{0.2F, 0.35F}, kDrift{5.0F, 0.03F};
      const Evidence around = gather(&shared.evidence[origin][index]);
      const float excess = excesses[origin] + kEnergy.excess((around.energy - 1) * noise.inverse_spread) +
                           kDrift.excess(squared(around.drift));
      return Doubt{mismatches[origin].variance + excess * (1 + mismatches[origin].variance), around.energy};
    };
    Origin origin = kStaying;
    Doubt doubt = doubt_of(kStaying);
    if (moves) {
      constexpr float kEnergyWeight = 3.5F;
      const Doubt moving = doubt_of(kMoving);
      if (moving.variance + kEnergyWeight * moving.energy < doubt.variance + kEnergyWeight * doubt.energy) {
        origin = kMoving;
        doubt = moving;
      }
    }
    const float kept = at_most(1 - least_gain_, reciprocal(1 + doubt.variance));
    // A picture that is sent again brings the same noise again, which does not average out.
    constexpr float kRepeatedEnergy = 0.02F;
    const bool is_repeated = doubt.energy < kRepeatedEnergy;
    return {origin, kept, is_repeated ? doubt.variance : squared(kept) * doubt.variance + squared(1 - kept)};
  }

  CUDAIMAGE_HOST_DEVICE void store(const Patch<kCell>& means, float variance, int layer, int x, int y) const {
    const float scale = frame_.layers.to_history(), most = frame_.layers.white() * scale;
    const Grid<uint16_t> grid = frame_.next.means[layer];
    unrolled<kCell>([&](int row) {
      auto* to = static_cast<uint16_t*>(__builtin_assume_aligned(&grid.at(x * kCell, y * kCell + row), 8));
      store_samples(to, clamped(means.rows[row] * scale, most));
    });
    frame_.next.deviations[layer].at(x, y) =
        static_cast<uint8_t>(rounded_bits(255 * square_root(at_most(1, variance))));
  }

  Frame frame_;
  Tiling tiling_;
  float least_gain_;
};

}  // namespace cudaimage::denoising
