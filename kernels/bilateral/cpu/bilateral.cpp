// The bilateral filter on the CPU, for any layer and any radius.
#include "kernels/bilateral/cpu/layers.hpp"
#include "kernels/bilateral/samples.hpp"

#define HWY_TARGET_INCLUDE "kernels/bilateral/cpu/bilateral.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::bilateral_detail::HWY_NAMESPACE {
namespace {

template <int kChannels>
__forceinline__ void add_taps(RunSums<kChannels>& sums, const float* centers, const float* taps,
                              size_t channel_step, int length, float space_exponent, float color_factor) {
  for (int x = 0; x < length; ++x) {
    float differences[kChannels];
    for (int channel = 0; channel < kChannels; ++channel) {
      differences[channel] = taps[channel * channel_step + x] - centers[channel * channel_step + x];
    }
    float distance = differences[0];
    if constexpr (kChannels == 3) {
      distance = std::abs(distance) + std::abs(differences[1]) + std::abs(differences[2]);
    }
    const float weight = power_of_two(space_exponent - distance * distance * color_factor);
    sums.weights[x] += weight;
    for (int channel = 0; channel < kChannels; ++channel)
      sums.differences[channel][x] += weight * differences[channel];
  }
}

template <int kChannels>
void filter_run(const Job<kChannels>& job, const CpuTile& tile, const float* centers, int length,
                unsigned (&results)[kChannels][kCpuRun]) {
  RunSums<kChannels> sums;
  for (int dy = -job.radius; dy <= job.radius; ++dy) {
    const int reach = round_reach(job.radius, dy);
    RunSums<kChannels> row_sums;
    for (int dx = -reach; dx <= reach; ++dx) {
      const float space_exponent = -job.space_scale * job.space_scale * static_cast<float>(dx * dx + dy * dy);
      add_taps(row_sums, centers, centers + dy * CpuTile::kPitch + dx, tile.size(), vector_length(length),
               space_exponent, job.color_scale * job.color_scale);
    }
    sums += row_sums;
  }
  for (int channel = 0; channel < kChannels; ++channel) {
    const float* levels = centers + channel * tile.size();
    for (int x = 0; x < length; ++x) {
      results[channel][x] = rounded_bits(levels[x] + sums.differences[channel][x] / sums.weights[x]);
    }
  }
}

void copy_run(const ComponentCopy copy, int bytes, int x, int y, int length) {
  for (int index = 0; index < length; ++index)
    store_bits(copy.to.at(x + index, y), bytes, load_bits(copy.from.at(x + index, y), bytes));
}

template <int kChannels>
void filter_tile(const Job<kChannels>& job, const Layer<kChannels>& layer, const CpuTile& tile) {
  const std::vector<float> samples = load_cpu_tile<float>(job, layer, tile);
  for_each_cpu_run(tile, [&](int x, int y, int length) {
    unsigned results[kChannels][kCpuRun];
    filter_run(job, tile, &samples[tile.index(x, y)], length, results);
    for (int channel = 0; channel < kChannels; ++channel) {
      store_cpu_run(layer.to[channel], job.sixteen_bits, x, y, length, results[channel]);
    }
    if (job.fourth.from.data) copy_run(job.fourth, job.sixteen_bits ? 2 : 1, x, y, length);
  });
}

void filter_grey(const GreyJob& job, const Layer<1>& layer, const CpuTile& tile) {
  filter_tile(job, layer, tile);
}
void filter_color(const ColorJob& job, const Layer<3>& layer, const CpuTile& tile) {
  filter_tile(job, layer, tile);
}

}  // namespace
}  // namespace cudaimage::bilateral_detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::bilateral_detail {

HWY_EXPORT(filter_grey);
HWY_EXPORT(filter_color);

template <int kChannels>
void filter_on_cpu(const Job<kChannels>& job) {
  for_each_layer_tile(job, [&](const Layer<kChannels>& layer, const CpuTile& tile) {
    if constexpr (kChannels == 1) {
      HWY_DYNAMIC_DISPATCH(filter_grey)(job, layer, tile);
    } else {
      HWY_DYNAMIC_DISPATCH(filter_color)(job, layer, tile);
    }
  });
}

template void filter_on_cpu(const GreyJob&);
template void filter_on_cpu(const ColorJob&);

}  // namespace cudaimage::bilateral_detail
#endif
