// Finds the noise that is too coarse for a block: the spatial filter, run on the means of the cells.
#pragma once

#include "kernels/denoise/shrink.hpp"

namespace cudaimage::denoising {

class Blotches {
  static constexpr int kAcross = 9, kDown = 7;                                         // blocks of 8x8 cells
  static constexpr int kWidth = (kAcross + 1) * kCell, kHeight = (kDown + 1) * kCell;  // in cells

 public:
  static constexpr int kThreads = 256, kResident = 2;

  struct Shared {
    float means[kHeight][kWidth];
    Overlap<kAcross, kDown> overlap;
  };

  explicit Blotches(const Frame& frame)
      : frame_(frame), tiling_(frame.layers, (kAcross - 1) * kCell * kCell, (kDown - 1) * kCell * kCell) {}

  int tile_count() const { return tiling_.count(); }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void run(Team team, Shared& shared, int tile) const {
    const Tiling::Place place = tiling_.place(tile);
    const Source source(frame_, place.layer);
    if (!source.noise.is_there) return;
    const Grid<float>& blotches = frame_.blotches[place.layer];
    const int left = (place.column * (kAcross - 1) - 1) * kCell, top = (place.row * (kDown - 1) - 1) * kCell;
    team.template each<kThreads>([&](int first) {
      CUDAIMAGE_KEEP_LOOP
      for (int turn = 0; turn < kWidth * kHeight / kThreads; ++turn) {
        const int index = turn * kThreads + first;
        const int x = mirrored(left + index % kWidth, blotches.width),
                  y = mirrored(top + index / kWidth, blotches.height);
        shared.means[index / kWidth][index % kWidth] =
            source.samples.read<kCell>(x * kCell, y * kCell).mean() * source.unit;
      }
    });
    typename Team::template Own<Patch<kCell>> quarters;
    team.template each<kAcross * kDown>([&](int index) {
      const int x = index % kAcross * kCell, y = index / kAcross * kCell;
      const Block means =
          Block::of([&](int row) { return load_row<Row<kBlock>>(&shared.means[y + row][x]); });
      const float variance = variance_left(frame_, place.layer, left + x + kCell, top + y + kCell, 2);
      quarters[index] = shared.overlap.leave(noise_in(means, source.noise, variance, place.layer), index);
    });
    team.template each<kAcross * kDown>([&](int index) {
      if (!shared.overlap.completes(index)) return;
      const Patch<kCell> noise = shared.overlap.complete(quarters[index], index);
      const int x = left + (index % kAcross + 1) * kCell, y = top + (index / kAcross + 1) * kCell;
      unrolled<kCell * kCell>([&](int cell) {
        const int dx = cell % kCell, dy = cell / kCell;
        if (x + dx < blotches.width && y + dy < blotches.height)
          blotches.at(x + dx, y + dy) = noise.rows[dy][dx];
      });
    });
  }

 private:
  // In the mean of the 8x8 samples around each cell.
  CUDAIMAGE_HOST_DEVICE Block noise_in(const Block& means, const SpatialNoise& noise, float variance,
                                       int layer) const {
    const Block spectrum = spectrum_of(means);
    const float brightness = spectrum.rows[0][0] / kBlock * frame_.layers.to_brightness();
    const float energy = (noise.changing.diagonals[0] * variance + noise.frozen.diagonals[0]) *
                         noise.curve.at(brightness) / (kCell * kCell);
    const Row<kBlock> inverse = Row<kBlock>{} + reciprocal(at_least(1e-6F, energy));
    constexpr Threshold kInLuma{1.4F, 11.0F}, kInChroma{0.39F, 4.5F};
    const bool is_chroma = frame_.layers.layer[layer].is_chroma;
    const Block kept = shrunk(spectrum, Block::of([&](int) { return inverse; }),
                              is_chroma ? Threshold{kInChroma} : Threshold{kInLuma});
    // What weights of 1, 2 and 1 leave of each frequency.
    const Row<kBlock> blur{1, 0.962F, 0.854F, 0.691F, 0.5F, 0.309F, 0.146F, 0.038F};
    return samples_from(
        Block::of([&](int y) { return (spectrum.rows[y] - kept.rows[y]) * (blur * blur[y]); }));
  }

  Frame frame_;
  Tiling tiling_;
};

}  // namespace cudaimage::denoising
