// Writes the output: the spatial filter on the samples, as strong as the noise that is left in each block.
#pragma once

#include "kernels/denoise/edges.hpp"
#include "kernels/denoise/shrink.hpp"

namespace cudaimage::denoising {

class Smooth {
  static constexpr int kAcross = 16, kDown = 12;  // blocks
  // Each block has a cell in its middle. None then lies on a codec's grid, where its noise would pass for
  // detail.
  static constexpr int kRim = (kBlock - kCell) / 2;

 public:
  static constexpr int kThreads = kAcross * kDown, kResident = 2;

  using Shared = Overlap<kAcross, kDown>;

  // Unless it `filters`, it only rounds the history.
  Smooth(const Frame& frame, const ComponentView (&outputs)[kMaxLayers], bool filters)
      : frame_(frame),
        tiling_(frame.layers, (kAcross - 1) * kCell, (kDown - 1) * kCell, kRim),
        filters_(filters) {
    std::ranges::copy(outputs, outputs_);
  }

  int tile_count() const { return tiling_.count(); }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void run(Team team, Shared& overlap, int tile) const {
    const Tiling::Place place = tiling_.place(tile);
    const Source source(frame_, place.layer);
    const Samples output{outputs_[place.layer], frame_.layers.bits > 8};
    const int first_x = place.column * (kAcross - 1) - 1, first_y = place.row * (kDown - 1) - 1;
    const auto is_needed = [&](int x, int y) {
      return x * kCell - kRim < output.view.width && y * kCell - kRim < output.view.height;
    };
    const bool filters = filters_ && source.noise.is_there;
    typename Team::template Own<Patch<kCell>> quarters;
    if (filters) {
      typename Team::template Own<Pending> blocks;
      team.each_alone([&](int index) {
        const int x = first_x + index % kAcross, y = first_y + index / kAcross;
        if (is_needed(x, y)) blocks[index] = analysed(source, place.layer, x, y);
      });
      team.template each<kThreads>([&](int index) {
        if (is_needed(first_x + index % kAcross, first_y + index / kAcross))
          quarters[index] = overlap.leave(filtered(blocks[index]), index);
      });
    }
    team.template each<kThreads>([&](int index) {
      const int x = first_x + index % kAcross + 1, y = first_y + index / kAcross + 1;
      if (!overlap.completes(index) || !is_needed(x, y)) return;
      const int left = x * kCell - (filters ? kRim : 0), top = y * kCell - (filters ? kRim : 0);
      const auto values =
          filters ? beside_edges(overlap.complete(quarters[index], index), source, place.layer, x, y)
                  : source.samples.read<kCell>(left, top);
      output.write(
          values.of([&](int row) { return clamped(values.rows[row] * source.unit, frame_.layers.white()); }),
          left, top);
    });
  }

 private:
  struct Pending {
    Block spectrum;
    Row<kBlock> inverse_noise[2];  // by diagonal
  };

  CUDAIMAGE_HOST_DEVICE Pending analysed(const Source& source, int layer, int cell_x, int cell_y) const {
    const Block spectrum =
        spectrum_of(source.samples.read<kBlock>(cell_x * kCell - kRim, cell_y * kCell - kRim));
    const float mean = spectrum.rows[0][0] / kBlock;
    const SpatialNoise& noise = source.noise;
    const float factor =
        noise.curve.at(mean * source.unit * frame_.layers.to_brightness()) * squared(source.inverse_unit);
    const float variance = variance_left(frame_, layer, cell_x, cell_y, 1);
    const auto inverse_from = [&](int diagonal) {
      const auto of = [&](const Spectrum& energies) {
        return load_row<Row<kBlock>>(energies.diagonals + diagonal);
      };
      return reciprocals(of(noise.changing) * (variance * factor) + of(noise.frozen) * factor + 1e-6F);
    };
    Pending block{spectrum, {inverse_from(0), inverse_from(kBlock)}};
    block.spectrum.rows[0][0] =
        kBlock * (mean - frame_.blotches[layer].nearest(cell_x, cell_y) * source.inverse_unit);
    return block;
  }

  static CUDAIMAGE_HOST_DEVICE Block filtered(const Pending& block) {
    constexpr Threshold kThreshold{1.8F, 14.0F};
    const Block inverse_noise =
        sliding(block.inverse_noise[0], block.inverse_noise[1], std::make_integer_sequence<int, kBlock>{});
    return samples_from(shrunk(block.spectrum, inverse_noise, Threshold{kThreshold}));
  }

  // For the samples around the top left corner of a cell. Where the history has done most of the work, little
  // is to be gained.
  CUDAIMAGE_HOST_DEVICE Patch<kCell> beside_edges(const Patch<kCell>& values, const Source& source, int layer,
                                                  int cell_x, int cell_y) const {
    constexpr float kLittleLeft = 0.2F, kMuchLeft = 0.5F;
    const float variance = frame_.next.exists() ? frame_.next.variance(layer, cell_x, cell_y) : 1;
    if (variance <= kLittleLeft) return values;
    const Block window = source.samples.read<kBlock>((cell_x - 1) * kCell, (cell_y - 1) * kCell);
    const float mean = window.mean();
    const float noise = (source.noise.changing.of_sample * variance + source.noise.frozen.of_sample) *
                        source.noise.curve.at(mean * source.unit * frame_.layers.to_brightness()) *
                        squared(source.inverse_unit);
    const float contrast = Block::of([&](int y) { return squared(window.rows[y] - mean); }).mean();
    constexpr float kSoft = 1.2F, kSharp = 5.0F, kMostShare = 0.7F;
    if (noise == 0 || contrast <= kSoft * noise) return values;
    const float share = kMostShare * ramp(contrast * reciprocal(noise), kSoft, kSharp) *
                        ramp(variance, kLittleLeft, kMuchLeft);
    return EdgeFilter(window, noise).blend_into(values, share);
  }

  // Each row begins one value further on.
  template <int... kRows>
  static CUDAIMAGE_HOST_DEVICE Block sliding(Row<kBlock> first, Row<kBlock> second,
                                             std::integer_sequence<int, kRows...>) {
    return {{shuffled<kRows, kRows + 1, kRows + 2, kRows + 3, kRows + 4, kRows + 5, kRows + 6, kRows + 7>(
        first, second)...}};
  }

  Frame frame_;
  Tiling tiling_;
  ComponentView outputs_[kMaxLayers] = {};
  bool filters_;
};

}  // namespace cudaimage::denoising
