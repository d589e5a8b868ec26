// Finds where each tile of a picture was in the history, to a fraction of a sample.
//
// A search in the thumbnails finds fast motion. Its result competes with what the tiles around had a picture
// ago, which carries a pan through faint and noisy parts. A search at full size then refines the winner.
#pragma once

#include "kernels/denoise/patch.hpp"

namespace cudaimage::denoising {

// The samples that one step takes side by side.
using Run = Row<kNaturalLength>;

// From `x` on. Outside the grid, its edge repeats.
CUDAIMAGE_HOST_DEVICE Run read_run(const Grid<uint16_t>& grid, int x, int y) {
  const uint16_t* row = &grid.nearest(0, y);
#ifndef __CUDACC__
  if (x >= 0 && x + kNaturalLength <= grid.width)
    return joined(load_samples(row + x), load_samples(row + x + 4));
#endif
  Run run{};
  unrolled<kNaturalLength>(
      [&](int lane) { run[lane] = whole_float(row[clamp(x + lane, 0, grid.width - 1)]); });
  return run;
}

// The squared differences between a square and each place within kReach of its own, over every kRowStep-th
// row.
template <int kSide, int kReach, int kRowStep>
struct Search {
  static constexpr int kPlaces = 2 * kReach + 1;
  static constexpr int kWindow = kSide + 2 * kReach;
  static constexpr int kRows = kSide / kRowStep;
  // A GPU gives each row a thread. A CPU keeps its sums in vectors for as long as it can.
  static constexpr int kParts = kNaturalLength == 1 ? kRows : 1;

  struct Best {
    int x, y;  // from 0 to kPlaces - 1
  };

  // The odd lengths spread rows over the banks.
  float square[kRows][kSide + 1];
  float window[kWindow][round_up(kWindow, kNaturalLength) + 1];
  float part_costs[kParts][kPlaces * kPlaces];
  float costs[kPlaces][kPlaces];
  int best_columns[kPlaces];

  template <class Team>
  CUDAIMAGE_HOST_DEVICE Best run(Team team) {
    team.template each<kPlaces * kParts>([&](int index) { compare_part(index / kParts, index % kParts); });
    team.template each<kPlaces * kPlaces>([&](int place) {
      float sum = 0;
      unrolled<kParts>([&](int part) { sum += part_costs[part][place]; });
      costs[place / kPlaces][place % kPlaces] = sum;
    });
    team.template each<kPlaces>([&](int y) { best_columns[y] = least([&](int x) { return costs[y][x]; }); });
    const int y = least([&](int row) { return costs[row][best_columns[row]]; });
    return {best_columns[y], y};
  }

 private:
  CUDAIMAGE_HOST_DEVICE void compare_part(int place_y, int part) {
    Run sums[kPlaces] = {};
    for (int turn = 0; turn < kRows / kParts; ++turn) {
      const int row = part + turn * kParts;
      const float* others = window[row * kRowStep + place_y];
      unrolled<kSide / kNaturalLength>([&](int run) {
        const int x = run * kNaturalLength;
        const Run own = load_row<Run>(&square[row][x]);
        unrolled<kPlaces>(
            [&](int place) { sums[place] = sums[place] + squared(own - load_row<Run>(others + x + place)); });
      });
    }
    unrolled<kPlaces>([&](int place) { part_costs[part][place_y * kPlaces + place] = sum_of(sums[place]); });
  }

  // The middle wins a tie.
  template <class Cost>
  static CUDAIMAGE_HOST_DEVICE int least(Cost cost) {
    int best = kReach;
    float lowest = cost(kReach);
    CUDAIMAGE_UNROLL
    for (int index = 0; index < kPlaces; ++index) {
      const float other = cost(index);
      if (other < lowest) best = index;
      lowest = at_most(lowest, other);
    }
    return best;
  }
};

class Motion {
  static constexpr int kCells = kMotionTile / kCell;  // along a tile
  static constexpr int kCoarseReach = 6, kFineReach = 2, kFineRowStep = 2;
  static constexpr int kGuesses = 7;
  // A guess is judged in strips, so that neighbouring threads read neighbouring samples.
  static constexpr int kStripWidth = std::max(2, kNaturalLength), kStrips = kMotionTile / kStripWidth;
  using Coarse = Search<kCells, kCoarseReach, 1>;
  using Fine = Search<kMotionTile, kFineReach, kFineRowStep>;

  struct alignas(8) Shift {
    int x, y;

    CUDAIMAGE_HOST_DEVICE bool operator==(const Shift& other) const { return x == other.x && y == other.y; }
  };

 public:
  static constexpr int kThreads = 128, kResident = 8;

  struct Shared {
    Coarse coarse;
    Fine fine;
    Shift guesses[kGuesses];
    float guess_costs[kGuesses][kStrips];
    float guess_totals[kGuesses];
  };

  explicit Motion(const Frame& frame) : frame_(frame) {}

  int tile_count() const { return frame_.next.vectors.width * frame_.next.vectors.height; }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void run(Team team, Shared& shared, int tile) const {
    const int column = tile % frame_.next.vectors.width, row = tile / frame_.next.vectors.width;
    team.template each<kCells * kCells>([&](int cell) { read_cell(shared, column, row, cell); });
    const Vector motion = frame_.past.exists() ? find(team, shared, column, row) : Vector{};
    team.template each<1>([&](int) { frame_.next.vectors.at(column, row) = motion; });
  }

 private:
  CUDAIMAGE_HOST_DEVICE void read_cell(Shared& shared, int column, int row, int cell) const {
    const int x = cell % kCells, y = cell / kCells;
    const int cell_x = column * kCells + x, cell_y = row * kCells + y;
    const auto samples = samples_of(frame_.layers, 0).read<kCell>(cell_x * kCell, cell_y * kCell);
    const float scale = frame_.layers.to_history();
    unrolled<kCell / kFineRowStep>([&](int row) {
      store_row(&shared.fine.square[y * kCell / kFineRowStep + row][x * kCell],
                samples.rows[row * kFineRowStep] * scale);
    });
    const float mean = samples.mean() * scale;
    shared.coarse.square[y][x] = mean;
    const Grid<uint16_t>& thumbnail = frame_.next.thumbnail;
    if (cell_x < thumbnail.width && cell_y < thumbnail.height)
      thumbnail.at(cell_x, cell_y) = static_cast<uint16_t>(rounded_bits(mean));
  }

  template <class Team, class Searcher>
  static CUDAIMAGE_HOST_DEVICE void read_window(Team team, Searcher& search, const Grid<uint16_t>& from,
                                                int left, int top) {
    constexpr int kSide = Searcher::kWindow;
    constexpr int kRuns = divide_up(kSide, kNaturalLength),
                  kRowsAtOnce = kNaturalLength == 1 ? kThreads / kRuns : 1;
    team.template each<kRuns * kRowsAtOnce>([&](int index) {
      const int x = index % kRuns * kNaturalLength, first = index / kRuns;
      CUDAIMAGE_UNROLL
      for (int turn = 0; turn < divide_up(kSide, kRowsAtOnce); ++turn) {
        const int y = std::min(first + turn * kRowsAtOnce, kSide - 1);
        const Run run = read_run(from, left + x, top + y);
        if (first + turn * kRowsAtOnce < kSide) store_row(&search.window[y][x], run);
      }
    });
  }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE Vector find(Team team, Shared& shared, int column, int row) const {
    read_window(team, shared.coarse, frame_.past.thumbnail, column * kCells - kCoarseReach,
                row * kCells - kCoarseReach);
    const auto coarse = shared.coarse.run(team);
    const Shift found = {(coarse.x - kCoarseReach) * kCell, (coarse.y - kCoarseReach) * kCell};
    const Shift guess = best_guess(team, shared, column, row, found);
    read_window(team, shared.fine, means(), column * kMotionTile + guess.x - kFineReach,
                row * kMotionTile + guess.y - kFineReach);
    const auto best = shared.fine.run(team);

    const auto& costs = shared.fine.costs;
    const float cost = costs[best.y][best.x];
    constexpr int kLast = Fine::kPlaces - 1;
    Vector motion{static_cast<float>(guess.x + best.x - kFineReach),
                  static_cast<float>(guess.y + best.y - kFineReach)};
    float gain = 0;
    if (best.x > 0 && best.x < kLast)
      gain += refine(motion.x, costs[best.y][best.x - 1], cost, costs[best.y][best.x + 1]);
    if (best.y > 0 && best.y < kLast)
      gain += refine(motion.y, costs[best.y - 1][best.x], cost, costs[best.y + 1][best.x]);
    // Among so many places, noise alone makes some a little better than staying.
    constexpr float kStillShare = 0.92F;
    return at_least(0, cost - gain) < kStillShare * shared.guess_totals[0] ? motion : Vector{};
  }

  // Moves `place` to the bottom of a parabola, if that is clearly better, and returns by how much it is.
  static CUDAIMAGE_HOST_DEVICE float refine(float& place, float before, float cost, float after) {
    constexpr float kLeastShare = 0.01F;
    const float slope = (before - after) / 2, bend = before + after - 2 * cost;
    const float gain =
        at_most(cost, slope * slope / (2 * bend));  // lopsided detail cannot better an exact match
    if (bend == 0 || gain <= kLeastShare * cost) return 0;
    place += copysignf(sqrtf(2 * gain / bend), slope);
    return gain;
  }

  // The first guess is to stay.
  CUDAIMAGE_HOST_DEVICE Shift guess_for(int index, int column, int row, Shift found) const {
    if (index < 2) return index == 0 ? Shift{0, 0} : found;
    const int right = (index == 3) - (index == 4), down = (index == 5) - (index == 6);
    const Vector earlier = frame_.past.vectors.nearest(column + right, row + down);
    constexpr int kFarthest = 256;
    return {clamp(nearest_whole(earlier.x), -kFarthest, kFarthest),
            clamp(nearest_whole(earlier.y), -kFarthest, kFarthest)};
  }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE Shift best_guess(Team team, Shared& shared, int column, int row, Shift found) const {
    team.template each<kGuesses>(
        [&](int guess) { shared.guesses[guess] = guess_for(guess, column, row, found); });
    team.template each<kGuesses * kStrips>([&](int index) {
      const int guess = index / kStrips, x = index % kStrips * kStripWidth;
      const Shift shift = shared.guesses[guess];
      constexpr float kNeverChosen = 1e30F;
      shared.guess_costs[guess][index % kStrips] = kNeverChosen;
      CUDAIMAGE_UNROLL
      for (int earlier = 0; earlier < kGuesses - 1; ++earlier) {
        if (earlier < guess && shared.guesses[earlier] == shift) return;
      }
      const int left = column * kMotionTile + shift.x + x, top = row * kMotionTile + shift.y;
      Run sums{};
      CUDAIMAGE_UNROLL
      for (int y = 0; y < Fine::kRows; ++y) {
        for (int dx = 0; dx < kStripWidth; dx += kNaturalLength) {
          sums = sums + squared(load_row<Run>(&shared.fine.square[y][x + dx]) -
                                read_run(means(), left + dx, top + y * kFineRowStep));
        }
      }
      shared.guess_costs[guess][index % kStrips] = sum_of(sums);
    });
    team.template each<kGuesses>([&](int guess) {
      float sum = 0;
      for (const float part : shared.guess_costs[guess]) sum += part;
      shared.guess_totals[guess] = sum;
    });
    int best = 0;
    for (int guess = 1; guess < kGuesses; ++guess) {
      if (shared.guess_totals[guess] < shared.guess_totals[best]) best = guess;
    }
    return shared.guesses[best];
  }

  CUDAIMAGE_HOST_DEVICE const Grid<uint16_t>& means() const { return frame_.past.means[0]; }

  Frame frame_;
};

}  // namespace cudaimage::denoising
