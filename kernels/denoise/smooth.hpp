// A small bilateral filter whose strength follows the noise that is left in each cell. It reads the new
// history, or without one the picture.
#pragma once

#include "kernels/denoise/patch.hpp"

namespace cudaimage::denoising {

class Smooth {
  static constexpr int kWidth = 16, kHeight = 8;  // in cells
  static constexpr int kReach = 2;
  // The window is 5x5 without its corners: a larger one gains 0.1 dB.
  static constexpr int kMostSquaredDistance = 5;
  using Window = Patch<kCell + 2 * kReach>;

  struct Sums {
    float weights, differences;  // without the centre
  };

 public:
  static constexpr int kThreads = kWidth * kHeight, kResident = 4;

  struct Shared {};

  Smooth(const Frame& frame, const ImageView& output, int radius, Border border)
      : frame_(frame), tiling_(frame.layers, kWidth, kHeight), border_(border), filters_(radius > 0) {
    for (int index = 0; index < frame.layers.count; ++index) outputs_[index] = output.component(index);
    constexpr float kSigmaSpace = 1.3F;
    for (int distance = 0; distance <= std::min(radius * radius, kMostSquaredDistance); ++distance)
      space_weights_[distance] = std::exp(-static_cast<float>(distance) / (2 * squared(kSigmaSpace)));
    likeness_scale_ = 1 / (kCell * kCell * std::max(sum_window({}, kReach, kReach).weights, 1e-6F));
  }

  int tile_count() const { return tiling_.count(); }

  template <class Team>
  CUDAIMAGE_HOST_DEVICE void run(Team team, Shared&, int tile) const {
    const Tiling::Place place = tiling_.place(tile);
    const Layer& layer = frame_.layers.layer[place.layer];
    team.template each<kThreads>([&](int index) {
      const int x = place.column * kWidth + index % kWidth, y = place.row * kHeight + index / kWidth;
      if (x < layer.cells_across() && y < layer.cells_down())
        store(filter_cell(place.layer, x, y), outputs_[place.layer], x * kCell, y * kCell);
    });
  }

 private:
  CUDAIMAGE_HOST_DEVICE Patch<kCell> filter_cell(int layer, int cell_x, int cell_y) const {
    constexpr int kSide = kCell + 2 * kReach;
    const Layers& layers = frame_.layers;
    const bool merged = frame_.next.exists();
    const int left = cell_x * kCell - kReach, top = cell_y * kCell - kReach;
    const auto black = static_cast<float>(layers.layer[layer].black);
    Window window = merged ? read_means<kSide>(frame_.next, layers, layer, left, top,
                                               {border_, black * layers.to_history()})
                           : read_picture<kSide>(layers, layer, left, top, {border_, black});
    const float unit = merged ? layers.from_history() : 1;
    Patch<kCell> cell;
    cell.each([&](int x, int y) { cell.at[y][x] = window.at[y + kReach][x + kReach] * unit; });

    const FrameNoise& noise = *frame_.noise;
    const NoiseCurve& curve = frame_.starts_afresh() ? noise.alone[layer] : noise.with_history[layer];
    const float variance = merged ? frame_.next.variance(layer, cell_x, cell_y) : 1;
    const float sigma = curve.at(cell.mean() * layers.to_history() * 0x1p-16F);
    // Noise of about one step is that of any clean picture.
    constexpr float kCleanEnergy = 1.5F, kRangeInSigmas = 5.3F;
    const float noise_energy = fmaxf(squared(sigma) - kCleanEnergy * squared(layers.step), 0) * variance;
    const float range = kRangeInSigmas * square_root(noise_energy);  // the difference at which a weight ends
    if (!filters_ || range < 1) return cell;

    const float scale = unit * reciprocal(range);
    window.each([&](int x, int y) { window.at[y][x] *= scale; });
    Patch<kCell> corrections;
    float energy = 0, likeness = 0;
    cell.each([&](int x, int y) {
      const Sums sums = sum_window(window, x + kReach, y + kReach);
      corrections.at[y][x] = sums.differences * reciprocal(1 + sums.weights);
      energy += squared(corrections.at[y][x]);
      likeness += sums.weights;
    });
    // In fine texture the filter would take out more than there is noise, and few neighbours are alike.
    const float removed = squared(range) * energy * (1.0F / (kCell * kCell));
    constexpr float kMostRemoved = 1.3F;
    const float due = kMostRemoved * noise_energy * squared(likeness * likeness_scale_);
    const float share = removed > due ? due * reciprocal(removed) : 1;
    cell.each([&](int x, int y) { cell.at[y][x] += share * range * corrections.at[y][x]; });
    return cell;
  }

  // The weights fall as a parabola, which takes a GPU one instruction, and does as well as a Gaussian.
  CUDAIMAGE_HOST_DEVICE Sums sum_window(const Window& window, int x, int y) const {
    float weights = 0, differences = 0;
    CUDAIMAGE_UNROLL
    for (int distance = 1; distance <= kMostSquaredDistance; ++distance) {
      float ring_weights = -0.0F, ring_differences = -0.0F;
      Patch<2 * kReach + 1>::each([&](int column, int row) {
        const int dx = column - kReach, dy = row - kReach;
        if (dx * dx + dy * dy != distance) return;
        const float difference = window.at[y + dy][x + dx] - window.at[y][x];
        const float weight = saturated(1 - squared(difference));
        ring_weights += weight;
        ring_differences += weight * difference;
      });
      if (distance == 3) continue;  // no two squares add up to it
      weights += space_weights_[distance] * ring_weights;
      differences += space_weights_[distance] * ring_differences;
    }
    return {weights, differences};
  }

  static CUDAIMAGE_HOST_DEVICE float saturated(float value) {
#ifdef __CUDA_ARCH__
    return __saturatef(value);
#else
    return value > 0 ? value : 0;
#endif
  }

  CUDAIMAGE_HOST_DEVICE void store(const Patch<kCell>& cell, const ComponentView& to, int left,
                                   int top) const {
    uint8_t* corner = to.at(left, top);
    if (to.step == 1 && lies_inside<kCell>(to, left, top) && is_aligned(corner, 4) && to.stride % 4 == 0) {
      CUDAIMAGE_UNROLL
      for (int y = 0; y < kCell; ++y) {
        uint32_t word = 0;
        CUDAIMAGE_UNROLL
        for (int x = 0; x < kCell; ++x) word |= (rounded_bits(cell.at[y][x]) & 0xff) << 8 * x;
        *reinterpret_cast<uint32_t*>(corner + y * to.stride) = word;
      }
      return;
    }
    cell.each([&](int x, int y) {
      if (left + x >= to.width || top + y >= to.height) return;
      uint8_t* sample = corner + y * to.stride + x * to.step;
      if (frame_.layers.bits > 8) {
        *reinterpret_cast<uint16_t*>(sample) = static_cast<uint16_t>(rounded_bits(cell.at[y][x]));
      } else {
        *sample = static_cast<uint8_t>(rounded_bits(cell.at[y][x]));
      }
    });
  }

  Frame frame_;
  Tiling tiling_;
  ComponentView outputs_[kMaxLayers] = {};
  Border border_;
  bool filters_;
  float space_weights_[kMostSquaredDistance + 1] = {};
  float likeness_scale_;  // makes the likeness of a flat cell 1
};

}  // namespace cudaimage::denoising
