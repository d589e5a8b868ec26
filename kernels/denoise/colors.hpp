// RGB is denoised as luma and chroma, in which the speckle of colour stands apart from the detail.
#pragma once

#include "kernels/denoise/patch.hpp"

namespace cudaimage::denoising {

class Colors {
  static constexpr int kAcross = 32, kDown = 4;  // cells
  static constexpr float kRed = 0.299F, kBlue = 0.114F, kGreen = 1 - kRed - kBlue;
  static constexpr float kMiddle = 32768, kMost = 65535;

 public:
  static constexpr int kThreads = kAcross * kDown, kResident = 4;

  struct Shared {};
  using Planes = ComponentView[kMaxLayers];

  struct Pictures {
    Planes original, denoised;  // of 16 bits
    Planes output;
  };

  enum class Way {
    Separate,  // fills the original planes
    Correct,   // adds what has changed in them to the input, so what needed nothing stays exactly as it was
  };

  Colors(const Layers& input, const Pictures& pictures, Way way)
      : input_(input), pictures_(pictures), way_(way) {}

  int tile_count() const { return tiles_across() * divide_up(input_.layer[0].cells_down(), kDown); }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void run(Team team, Shared&, int tile) const {
    team.template each<kThreads>([&](int index) {
      const int left = (tile % tiles_across() * kAcross + index % kAcross) * kCell;
      const int top = (tile / tiles_across() * kDown + index / kAcross) * kCell;
      if (!samples_of(input_, 0).hold(left, top, 1)) return;
      Patch<kCell> colors[kMaxLayers];
      unrolled<kMaxLayers>(
          [&](int layer) { colors[layer] = samples_of(input_, layer).read<kCell>(left, top); });
      way_ == Way::Correct ? correct(colors, left, top) : separate(colors, left, top);
    });
  }

 private:
  CUDAIMAGE_HOST_DEVICE int tiles_across() const {
    return divide_up(input_.layer[0].cells_across(), int{kAcross});
  }

  CUDAIMAGE_HOST_DEVICE void separate(const Patch<kCell> (&colors)[kMaxLayers], int left, int top) const {
    const float scale = input_.to_history();
    unrolled<kMaxLayers>([&](int layer) {
      const auto plane = Patch<kCell>::of([&](int y) {
        const Row<kCell> red = colors[0].rows[y], blue = colors[2].rows[y];
        const Row<kCell> luma = red * kRed + colors[1].rows[y] * kGreen + blue * kBlue;
        const float weight = 0.5F / (1 - (layer == 1 ? kBlue : kRed));
        return clamped(
            layer == 0 ? luma * scale : ((layer == 1 ? blue : red) - luma) * (weight * scale) + kMiddle,
            kMost);
      });
      Samples{pictures_.original[layer], true}.write(plane, left, top);
    });
  }

  CUDAIMAGE_HOST_DEVICE void correct(const Patch<kCell> (&colors)[kMaxLayers], int left, int top) const {
    Patch<kCell> changes[kMaxLayers];
    unrolled<kMaxLayers>([&](int layer) {
      const auto before = Samples{pictures_.original[layer], true}.read<kCell>(left, top);
      const auto after = Samples{pictures_.denoised[layer], true}.read<kCell>(left, top);
      changes[layer] =
          before.of([&](int y) { return (after.rows[y] - before.rows[y]) * input_.from_history(); });
    });
    unrolled<kMaxLayers>([&](int layer) {
      const auto color = Patch<kCell>::of([&](int y) {
        const Row<kCell> blue = changes[1].rows[y] * (2 - 2 * kBlue),
                         red = changes[2].rows[y] * (2 - 2 * kRed);
        const Row<kCell> chroma = layer == 0   ? red
                                  : layer == 2 ? blue
                                               : red * (-kRed / kGreen) - blue * (kBlue / kGreen);
        return clamped(colors[layer].rows[y] + changes[0].rows[y] + chroma, input_.white());
      });
      Samples{pictures_.output[layer], input_.bits > 8}.write(color, left, top);
    });
  }

  Layers input_;
  Pictures pictures_;
  Way way_;
};

}  // namespace cudaimage::denoising
