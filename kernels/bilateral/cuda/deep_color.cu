// The bilateral filter for 16-bit RGB, whose pixels do not fit the word that the other kernels hold one in.
#include "kernels/bilateral/bilateral_job.hpp"
#include "kernels/bilateral/samples.hpp"
#include "kernels/core/block.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::bilateral_detail {
namespace {

constexpr int kSide = 16;

struct alignas(8) Color {
  uint16_t channels[3];
};

struct DeepColor : Stage<kSide * kSide> {
  __device__ static void run(const ColorJob& job) {
    const Layer<3>& layer = job.layers[0];
    const int radius = job.radius, pitch = kSide + 2 * radius;
    const int left = static_cast<int>(blockIdx.x) * kSide, top = static_cast<int>(blockIdx.y) * kSide;
    auto* tile = dynamic_shared<Color>();
    for (int index = static_cast<int>(threadIdx.y * kSide + threadIdx.x); index < pitch * pitch;
         index += kSide * kSide) {
      const int column = border_position(left - radius + index % pitch, layer.width(), job.border);
      const int row = border_position(top - radius + index / pitch, layer.height(), job.border);
#pragma unroll
      for (int channel = 0; channel < 3; ++channel)
        tile[index].channels[channel] =
            column < 0 || row < 0 ? layer.black : load_bits(layer.from[channel].at(column, row), 2);
    }
    __syncthreads();
    const int x = left + static_cast<int>(threadIdx.x), y = top + static_cast<int>(threadIdx.y);
    if (x >= layer.width() || y >= layer.height()) return;

    const Color* middle = tile + (y - top + radius) * pitch + x - left + radius;
    const Color center = *middle;
    float sums[4] = {};  // of the weighted differences, and of the weights
    for (int dy = -radius; dy <= radius; ++dy) {
      const int reach = round_reach(radius, dy);
      float row_sums[4] = {};
      for (int dx = -reach; dx <= reach; ++dx) {
        const Color tap = middle[dy * pitch + dx];
        float differences[3], distance = 0;
#pragma unroll
        for (int channel = 0; channel < 3; ++channel) {
          differences[channel] = based_float(tap.channels[channel]) - based_float(center.channels[channel]);
          distance += fabsf(differences[channel]) * job.color_scale;
        }
        const float weight = power_of_two(
            -job.space_scale * job.space_scale * whole_float(dx * dx + dy * dy) - distance * distance);
#pragma unroll
        for (int channel = 0; channel < 3; ++channel) row_sums[channel] += weight * differences[channel];
        row_sums[3] += weight;
      }
#pragma unroll
      for (int index = 0; index < 4; ++index) sums[index] += row_sums[index];
    }
#pragma unroll
    for (int channel = 0; channel < 3; ++channel)
      store_bits(layer.to[channel].at(x, y), 2,
                 rounded_bits(whole_float(center.channels[channel]) + sums[channel] / sums[3]));
    store_bits(job.fourth.to.at(x, y), 2, load_bits(job.fourth.from.at(x, y), 2));
  }
};

}  // namespace

void filter_deep_color(const ColorJob& job, Stream& stream) {
  const Layer<3>& layer = job.layers[0];
  const size_t pitch = kSide + 2 * job.radius;
  launch(stream, kernel_of<DeepColor>(),
         {dim3(divide_up(layer.width(), kSide), divide_up(layer.height(), kSide)), dim3(kSide, kSide),
          pitch * pitch * sizeof(Color)},
         job);
}

}  // namespace cudaimage::bilateral_detail
