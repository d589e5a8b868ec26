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
  enum Source { kStaying, kMoving, kSources };

  // Of a cell's differences, scaled so that noise alone gives an energy of 1 and a drift of ±1.
  struct alignas(8) Evidence {
    float energy, drift;
  };

  // Noise alone gives a square up to about `limit`. Each unit beyond it adds `slope` to a variance. The
  // values here did best on clips of sixteen photographs, with several kinds of noise and motion.
  struct Test {
    float limit, slope;

    CUDAIMAGE_HOST_DEVICE float excess(float square) const { return slope * fmaxf(square - limit, 0); }
  };

  struct Candidate {
    Patch<kCell> differences;  // the means less the picture
    float variance;
    float own_excess;
  };

  struct Cell {
    Patch<kCell> samples;
    Candidate candidates[kSources];
    bool moves;
  };

 public:
  static constexpr int kThreads = kWidth * kHeight, kResident = 2;

  struct Shared {
    Evidence evidence[kSources][kThreads];
  };

  Merge(const Frame& frame, int history)
      : frame_(frame),
        tiling_(frame.layers, kWidth - 2, kHeight - 2),
        least_gain_(1 / static_cast<float>(history + 1)) {}

  int tile_count() const { return tiling_.count(); }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void run(Team team, Shared& shared, int tile) const {
    const Tiling::Place place = tiling_.place(tile);
    const Layer& layer = frame_.layers.layer[place.layer];
    const int left = place.column * (kWidth - 2) - 1, top = place.row * (kHeight - 2) - 1;
    const bool afresh = frame_.starts_afresh();
    typename Team::template Own<Cell> cells;
    team.template each<kThreads>([&](int index) {
      const int x = clamp(left + index % kWidth, 0, layer.cells_across() - 1);
      const int y = clamp(top + index / kWidth, 0, layer.cells_down() - 1);
      cells[index].samples = read_picture<kCell>(frame_.layers, place.layer, x * kCell, y * kCell);
      if (!afresh) compare(cells[index], shared, index, place.layer, x, y);
    });
    team.template each<kThreads>([&](int index) {
      const int column = index % kWidth, row = index / kWidth;
      if (column == 0 || row == 0 || column == kWidth - 1 || row == kHeight - 1) return;
      if (left + column >= layer.cells_across() || top + row >= layer.cells_down()) return;
      const float variance = afresh ? 1 : blend(cells[index], shared, index);
      store(cells[index].samples, variance, place.layer, left + column, top + row);
    });
  }

 private:
  CUDAIMAGE_HOST_DEVICE void compare(Cell& cell, Shared& shared, int index, int layer, int x, int y) const {
    constexpr float kLeastSigma = 0.05F;
    const float brightness = cell.samples.mean() * frame_.layers.to_history() * 0x1p-16F;
    const float sigma = fmaxf(frame_.noise->changing[layer].at(brightness), kLeastSigma);
    const auto consider = [&](Source source, const Patch<kCell>& means, float variance) {
      shared.evidence[source][index] = weigh(cell.candidates[source], cell.samples, means, variance, sigma);
    };
    consider(kStaying, read_means<kCell>(frame_.past, frame_.layers, layer, x * kCell, y * kCell),
             frame_.past.variance(layer, x, y));
    const Vector motion = frame_.motion_at(frame_.layers.layer[layer], x * kCell, y * kCell);
    cell.moves = !motion.is_zero();
    if (!cell.moves) {
      shared.evidence[kMoving][index] = shared.evidence[kStaying][index];
      return;
    }
    consider(kMoving, read_moved_means(frame_, layer, x * kCell, y * kCell, motion),
             frame_.past.variance(layer, x + nearest_whole(motion.x / kCell),
                                  y + nearest_whole(motion.y / kCell)));
  }

  CUDAIMAGE_HOST_DEVICE Evidence weigh(Candidate& candidate, const Patch<kCell>& samples,
                                       const Patch<kCell>& means, float variance, float sigma) const {
    float sum = 0, squares = 0, peak = 0;
    const float scale = frame_.layers.from_history();
    samples.each([&](int x, int y) {
      const float difference = means.at[y][x] * scale - samples.at[y][x];
      candidate.differences.at[y][x] = difference;
      sum += difference;
      squares += squared(difference);
      peak = fmaxf(peak, fabsf(difference));
    });
    const float unit = reciprocal(sigma * square_root(1 + variance));
    const Evidence evidence{squares * squared(unit / kCell), sum * unit / kCell};
    candidate.variance = variance;
    // One sample is enough for a thin stroke that has changed.
    constexpr Test kEnergy{4, 0.5F}, kDrift{8, 0.06F}, kPeak{20, 0.1F};
    candidate.own_excess = kEnergy.excess(evidence.energy) + kDrift.excess(squared(evidence.drift)) +
                           kPeak.excess(squared(peak * unit));
    // A cell that has plainly changed raises doubt about its neighbours, and no more.
    constexpr float kMostEnergy = 8, kMostDrift = 6;
    return {fminf(evidence.energy, kMostEnergy), clamp(evidence.drift, -kMostDrift, kMostDrift)};
  }

  // Over the nine cells around, which show a change that is too faint for one.
  static CUDAIMAGE_HOST_DEVICE Evidence gather(const Evidence* middle) {
    Evidence sum{};
    Patch<3>::each([&](int x, int y) {
      const Evidence other = middle[(y - 1) * kWidth + x - 1];
      sum = {sum.energy + other.energy, sum.drift + other.drift};
    });
    return {sum.energy / 9, sum.drift / 3};
  }

  static CUDAIMAGE_HOST_DEVICE float doubted_variance(const Candidate& candidate, Evidence around) {
    constexpr Test kEnergy{1.6F, 0.5F}, kDrift{4, 0.03F};
    const float excess =
        candidate.own_excess + kEnergy.excess(around.energy) + kDrift.excess(squared(around.drift));
    return candidate.variance + excess * (1 + candidate.variance);
  }

  // Turns the samples into the new means, and returns their variance.
  CUDAIMAGE_HOST_DEVICE float blend(Cell& cell, const Shared& shared, int index) const {
    Candidate& chosen = cell.candidates[kStaying];
    Evidence around = gather(&shared.evidence[kStaying][index]);
    float variance = doubted_variance(chosen, around);
    if (cell.moves) {
      const Evidence moving = gather(&shared.evidence[kMoving][index]);
      const float moving_variance = doubted_variance(cell.candidates[kMoving], moving);
      constexpr float kEnergyWeight = 1.2F;
      if (moving_variance + kEnergyWeight * moving.energy < variance + kEnergyWeight * around.energy) {
        chosen = cell.candidates[kMoving];
        around = moving;
        variance = moving_variance;
      }
    }
    const float kept = fminf(reciprocal(1 + variance), 1 - least_gain_);
    cell.samples.each([&](int x, int y) { cell.samples.at[y][x] += kept * chosen.differences.at[y][x]; });
    // A picture that is sent again brings the same noise again, which does not average out.
    constexpr float kRepeatedEnergy = 0.02F;
    return around.energy < kRepeatedEnergy ? variance : squared(kept) * variance + squared(1 - kept);
  }

  CUDAIMAGE_HOST_DEVICE void store(const Patch<kCell>& means, float variance, int layer, int x, int y) const {
    const float scale = frame_.layers.to_history();
    const float most = frame_.layers.white() * scale;
    struct alignas(8) Row {
      uint16_t means[kCell];
    };
    CUDAIMAGE_UNROLL
    for (int dy = 0; dy < kCell; ++dy) {
      Row row;
      CUDAIMAGE_UNROLL
      for (int dx = 0; dx < kCell; ++dx)
        row.means[dx] = static_cast<uint16_t>(rounded_bits(fminf(fmaxf(means.at[dy][dx] * scale, 0), most)));
      *reinterpret_cast<Row*>(&frame_.next.means[layer].at(x * kCell, y * kCell + dy)) = row;
    }
    frame_.next.deviations[layer].at(x, y) =
        static_cast<uint8_t>(rounded_bits(255 * square_root(fminf(variance, 1))));
  }

  Frame frame_;
  Tiling tiling_;
  float least_gain_;
};

}  // namespace cudaimage::denoising
