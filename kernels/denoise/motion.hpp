// Finds where each tile of a picture was in the history, to a fraction of a sample.
//
// A search in the thumbnails finds fast motion. Its result competes with what the tiles around had a picture
// ago, which carries a pan through faint and noisy parts. A search at full size then refines the winner.
#pragma once

#include "kernels/denoise/patch.hpp"

namespace cudaimage::denoising {

// The squared differences between a square and each place within kReach of its own, over every kRowStep-th
// row.
template <int kSide, int kReach, int kRowStep>
struct Search {
  static constexpr int kPlaces = 2 * kReach + 1;
  static constexpr int kWindow = kSide + 2 * kReach;
  static constexpr int kRows = kSide / kRowStep;

  struct Best {
    int x, y;  // from 0 to kPlaces - 1
  };

  // The odd lengths spread rows over the banks.
  float square[kRows][kSide + 1];
  float window[kWindow][kWindow + 1];
  float row_costs[kRows][kPlaces * kPlaces];
  float costs[kPlaces][kPlaces];
  int best_columns[kPlaces];

  template <class Team>
  CUDAIMAGE_HOST_DEVICE Best run(Team team) {
    team.template each<kPlaces * kRows>([&](int index) { compare_row(index / kRows, index % kRows); });
    team.template each<kPlaces * kPlaces>([&](int place) {
      float sum = 0;
      CUDAIMAGE_UNROLL
      for (int row = 0; row < kRows; ++row) sum += row_costs[row][place];
      costs[place / kPlaces][place % kPlaces] = sum;
    });
    team.template each<kPlaces>([&](int y) { best_columns[y] = least([&](int x) { return costs[y][x]; }); });
    const int y = least([&](int row) { return costs[row][best_columns[row]]; });
    return {best_columns[y], y};
  }

 private:
  CUDAIMAGE_HOST_DEVICE void compare_row(int place_y, int row) {
    const float* others = window[row * kRowStep + place_y];
    float sums[kPlaces] = {};
    CUDAIMAGE_UNROLL
    for (int x = 0; x < kSide; ++x) {
      CUDAIMAGE_UNROLL
      for (int place = 0; place < kPlaces; ++place)
        sums[place] += squared(square[row][x] - others[x + place]);
    }
    CUDAIMAGE_UNROLL
    for (int place = 0; place < kPlaces; ++place) row_costs[row][place_y * kPlaces + place] = sums[place];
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
      lowest = fminf(lowest, other);
    }
    return best;
  }
};

class Motion {
  static constexpr int kCells = kMotionTile / kCell;  // along a tile
  static constexpr int kCoarseReach = 6, kFineReach = 2, kFineRowStep = 2;
  static constexpr int kGuesses = 7;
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
    float guess_costs[kGuesses][Fine::kRows];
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
    const auto samples =
        read_picture<kCell>(frame_.layers, frame_.layers.leading, cell_x * kCell, cell_y * kCell);
    const float scale = frame_.layers.to_history();
    samples.each([&](int dx, int dy) {
      if (dy % kFineRowStep == 0)
        shared.fine.square[(y * kCell + dy) / kFineRowStep][x * kCell + dx] = samples.at[dy][dx] * scale;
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
    constexpr int kRowsAtOnce = kThreads / kSide;
    team.template each<kSide * kRowsAtOnce>([&](int index) {
      const int x = index % kSide, first = index / kSide;
      const int column = clamp(left + x, 0, from.width - 1);
      CUDAIMAGE_UNROLL
      for (int turn = 0; turn < divide_up(kSide, kRowsAtOnce); ++turn) {
        const int y = std::min(first + turn * kRowsAtOnce, kSide - 1);
        const float sample = whole_float(from.at(column, clamp(top + y, 0, from.height - 1)));
        if (first + turn * kRowsAtOnce < kSide) search.window[y][x] = sample;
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
    return fmaxf(cost - gain, 0) < kStillShare * shared.guess_totals[0] ? motion : Vector{};
  }

  // Moves `place` to the bottom of a parabola, if that is clearly better, and returns by how much it is.
  static CUDAIMAGE_HOST_DEVICE float refine(float& place, float before, float cost, float after) {
    constexpr float kLeastShare = 0.01F;
    const float slope = (before - after) / 2, bend = before + after - 2 * cost;
    const float gain =
        fminf(slope * slope / (2 * bend), cost);  // lopsided detail cannot better an exact match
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
    // Each step takes two columns, so that neighbouring threads read neighbouring samples.
    constexpr int kParts = kMotionTile / 2;
    static_assert(kParts == Fine::kRows);
    team.template each<kGuesses * kParts>([&](int index) {
      const int guess = index / kParts, x = index % kParts * 2;
      const Shift shift = shared.guesses[guess];
      shared.guess_costs[guess][index % kParts] = INFINITY;
      CUDAIMAGE_UNROLL
      for (int earlier = 0; earlier < kGuesses - 1; ++earlier) {
        if (earlier < guess && shared.guesses[earlier] == shift) return;
      }
      const int left = column * kMotionTile + shift.x + x, top = row * kMotionTile + shift.y;
      float sum = 0;
      CUDAIMAGE_UNROLL
      for (int y = 0; y < Fine::kRows; ++y) {
        for (int dx = 0; dx < 2; ++dx) {
          sum += squared(shared.fine.square[y][x + dx] -
                         whole_float(means().nearest(left + dx, top + y * kFineRowStep)));
        }
      }
      shared.guess_costs[guess][index % kParts] = sum;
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

  CUDAIMAGE_HOST_DEVICE const Grid<uint16_t>& means() const {
    return frame_.past.means[frame_.layers.leading];
  }

  Frame frame_;
};

}  // namespace cudaimage::denoising
