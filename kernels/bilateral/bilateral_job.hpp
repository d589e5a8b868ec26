// One frame's work for the bilateral filter, as the backends get it.
#pragma once

#include "kernels/bilateral/weights.hpp"
#include "kernels/core/border.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage::bilateral_detail {

// Components that share their weights: one grey, Y, U or V component, or R, G and B.
template <int kChannels>
struct Layer {
  ComponentView from[kChannels], to[kChannels];
  unsigned black;

  CUDAIMAGE_HOST_DEVICE int width() const { return from[0].width; }
  CUDAIMAGE_HOST_DEVICE int height() const { return from[0].height; }
};

struct ComponentCopy {
  ComponentView from, to;
};

template <int kChannels>
struct Job {
  static constexpr int kMaxLayers = 3 / kChannels;

  Layer<kChannels> layers[kMaxLayers];  // the first is the largest
  int layer_count;
  ComponentCopy fourth;  // alpha or padding beside R, G and B; without it, its data is null
  bool sixteen_bits;
  int radius;
  Border border;
  float space_scale, color_scale;
};

using GreyJob = Job<1>;
using ColorJob = Job<3>;

// The strip kernels hold a window's sums in registers, which limits their radius.
template <int kChannels>
inline constexpr int kMaxStripRadius = kChannels == 1 ? 7 : 4;

template <int kChannels>
void filter_in_strips(const Job<kChannels>& job, Stream& stream);

void filter_deep_color(const ColorJob& job, Stream& stream);

bool suits_table_strips(const GreyJob& job, const Stream& stream);
void filter_in_table_strips(const GreyJob& job, Stream& stream);

template <int kChannels>
void filter_in_tiles(const Job<kChannels>& job, Stream& stream);

template <int kChannels>
void filter_on_cpu(const Job<kChannels>& job);

// Faster on the CPU, for 8 bits.
inline constexpr int kMaxTableRadius = 7;
void filter_with_tables(const GreyJob& job);

}  // namespace cudaimage::bilateral_detail
