// What the stages of the denoiser know of a picture, of its noise and of the pictures before it.
#pragma once

#include <algorithm>

#include "kernels/core/image.hpp"
#include "kernels/denoise/noise.hpp"
#include "kernels/denoise/stage.hpp"

namespace cudaimage::denoising {

inline constexpr int kMaxLayers = 3;
inline constexpr int kCell = 4;         // the side of a square of samples that are treated alike
inline constexpr int kMotionTile = 32;  // the side of a square that moves as one

// A component that is denoised.
struct Layer {
  ComponentView view;
  int shift_x, shift_y;
  bool is_chroma;

  CUDAIMAGE_HOST_DEVICE int cells_across() const { return divide_up(view.width, kCell); }
  CUDAIMAGE_HOST_DEVICE int cells_down() const { return divide_up(view.height, kCell); }
};

struct Layers {
  Layer layer[kMaxLayers];  // the others follow the first one's motion
  int count;
  int bits;    // with any unused ones below the value
  float step;  // between two values

  CUDAIMAGE_HOST_DEVICE float white() const { return static_cast<float>((1 << bits) - 1); }
  CUDAIMAGE_HOST_DEVICE float to_brightness() const { return to_history() * 0x1p-16F; }
  // A History has 16 bits, whatever the picture has.
  CUDAIMAGE_HOST_DEVICE float to_history() const { return static_cast<float>(1 << (16 - bits)); }
  CUDAIMAGE_HOST_DEVICE float from_history() const { return static_cast<float>(1 << bits) * 0x1p-16F; }
};

template <class T>
struct Grid {
  T* items;
  int width, height;

  CUDAIMAGE_HOST_DEVICE T& at(int x, int y) const { return items[y * width + x]; }
  CUDAIMAGE_HOST_DEVICE T& nearest(int x, int y) const {
    return at(clamp(x, 0, width - 1), clamp(y, 0, height - 1));
  }
};

// From a place in this picture to where the one before showed the same thing, in samples.
struct alignas(8) Vector {
  float x, y;

  CUDAIMAGE_HOST_DEVICE bool is_zero() const { return x == 0 && y == 0; }
};

struct History {
  Grid<uint16_t> means[kMaxLayers];  // whole cells
  // For each cell, the noise that is left in its means: 255 is that of one picture.
  Grid<uint8_t> deviations[kMaxLayers];
  Grid<uint16_t> thumbnail;  // the mean of each cell of the first layer, in the picture itself
  Grid<Vector> vectors;      // for each motion tile
  Grid<float> coarse_noise;  // for each layer, the energy of what changed in the means of blocks

  CUDAIMAGE_HOST_DEVICE bool exists() const { return thumbnail.items != nullptr; }

  // As a share of one picture's.
  CUDAIMAGE_HOST_DEVICE float variance(int layer, int cell_x, int cell_y) const {
    const float deviation = static_cast<float>(deviations[layer].nearest(cell_x, cell_y)) * (1.0F / 255);
    return deviation * deviation;
  }
};

struct Frame {
  Layers layers;
  History past, next;                // either may not exist
  LayerNoise* noise;                 // for each layer
  Grid<float> blotches[kMaxLayers];  // for each cell, the noise in the mean of the block around it

  CUDAIMAGE_HOST_DEVICE bool starts_afresh() const {
    if (!past.exists()) return true;
    return noise[0].is_cut || (layers.count > 1 && (noise[1].is_cut || noise[2].is_cut));
  }

  // In the layer's own samples.
  CUDAIMAGE_HOST_DEVICE Vector motion_at(const Layer& layer, int x, int y) const {
    const Vector vector =
        next.vectors.nearest((x << layer.shift_x) / kMotionTile, (y << layer.shift_y) / kMotionTile);
    const auto shrink = [](int shift) { return static_cast<float>(4 >> shift) * 0.25F; };
    return {vector.x * shrink(layer.shift_x), vector.y * shrink(layer.shift_y)};
  }
};

// Numbers the tiles of all layers.
class Tiling {
 public:
  struct Place {
    int layer, column, row;
  };

  // In samples. The tiles cover a `margin` beyond the picture too.
  Tiling(const Layers& layers, int width, int height, int margin = 0) {
    for (int index = 0; index < kMaxLayers; ++index) {
      const ComponentView& view = layers.layer[index].view;
      across_[index] = index < layers.count ? divide_up(view.width + margin, width) : 0;
      first_[index + 1] = first_[index] + across_[index] * divide_up(view.height + margin, height);
    }
  }

  int count() const { return first_[kMaxLayers]; }

  CUDAIMAGE_HOST_DEVICE Place place(int tile) const {
    const int layer = (tile >= first_[1]) + (tile >= first_[2]);
    const int in_layer = tile - first_[layer];
    return {layer, in_layer % across_[layer], in_layer / across_[layer]};
  }

 private:
  int across_[kMaxLayers] = {}, first_[kMaxLayers + 1] = {};
};

}  // namespace cudaimage::denoising
