// The bilateral filter on the CPU.
#include "kernels/bilateral/bilateral_job.hpp"
#include "kernels/bilateral/cpu_tiles.hpp"

namespace cudaimage::bilateral_detail {
namespace {

// The channels of a tile as floats, one after the other.
template <int kChannels>
std::vector<float> load_tile(const Job<kChannels>& job, const Layer<kChannels>& layer, const CpuTile& tile) {
  std::vector<int> columns(tile.area.width + 2 * tile.margin);
  for (int index = 0; index < std::ssize(columns); ++index) {
    columns[index] = border_position(tile.area.x - tile.margin + index, layer.width(), job.border);
  }
  std::vector<float> samples(kChannels * tile.size(), static_cast<float>(layer.black));
  for (int row = 0; row < kChannels * tile.rows(); ++row) {
    const ComponentView from = layer.from[row / tile.rows()];
    const int y = border_position(tile.area.y - tile.margin + row % tile.rows(), layer.height(), job.border);
    if (y < 0) continue;
    float* to = &samples[row * tile.pitch()];
    for (size_t index = 0; index < columns.size(); ++index) {
      if (columns[index] < 0) continue;
      const uint8_t* at = from.at(columns[index], y);
      to[index] = job.sixteen_bits ? *reinterpret_cast<const uint16_t*>(at) : *at;
    }
  }
  return samples;
}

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
CUDAIMAGE_VECTORIZED void filter_run(const Job<kChannels>& job, const CpuTile& tile, const float* centers,
                                     int length, unsigned (&results)[kChannels][kCpuRun]) {
  RunSums<kChannels> sums;
  for (int dy = -job.radius; dy <= job.radius; ++dy) {
    const int reach = round_reach(job.radius, dy);
    RunSums<kChannels> row_sums;
    for (int dx = -reach; dx <= reach; ++dx) {
      const float space_exponent = -job.space_scale * job.space_scale * static_cast<float>(dx * dx + dy * dy);
      add_taps(row_sums, centers, centers + dy * tile.pitch() + dx, tile.size(), vector_length(length),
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

void store_run(const ComponentView to, bool sixteen_bits, int x, int y, int length, const unsigned* results) {
  for (int index = 0; index < length; ++index) {
    uint8_t* at = to.at(x + index, y);
    if (sixteen_bits) {
      *reinterpret_cast<uint16_t*>(at) = static_cast<uint16_t>(results[index]);
    } else {
      *at = static_cast<uint8_t>(results[index]);
    }
  }
}

void copy_run(const ComponentCopy copy, int x, int y, int length) {
  for (int index = 0; index < length; ++index) *copy.to.at(x + index, y) = *copy.from.at(x + index, y);
}

template <int kChannels>
void filter_tile(const Job<kChannels>& job, const Layer<kChannels>& layer, const CpuTile& tile) {
  const std::vector<float> samples = load_tile(job, layer, tile);
  for_each_cpu_run(tile, [&](int x, int y, int length) {
    unsigned results[kChannels][kCpuRun];
    filter_run(job, tile, &samples[tile.index(x, y)], length, results);
    for (int channel = 0; channel < kChannels; ++channel) {
      store_run(layer.to[channel], job.sixteen_bits, x, y, length, results[channel]);
    }
    if (job.fourth.from.data) copy_run(job.fourth, x, y, length);
  });
}

}  // namespace

template <int kChannels>
void filter_on_cpu(const Job<kChannels>& job) {
  for (int index = 0; index < job.layer_count; ++index) {
    const Layer<kChannels>& layer = job.layers[index];
    for_each_cpu_tile(layer.width(), layer.height(), job.radius,
                      [&](const CpuTile& tile) { filter_tile(job, layer, tile); });
  }
}

template void filter_on_cpu(const GreyJob&);
template void filter_on_cpu(const ColorJob&);

}  // namespace cudaimage::bilateral_detail
