// The bilateral filter for small windows.
#include <utility>

#include "kernels/bilateral/cuda/layer_filter.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::bilateral_detail {
namespace {

// As many as the registers of a multiprocessor allow.
constexpr int resident_warps(int channels, int radius) {
  if (channels == 1) return radius <= 4 ? 16 : (radius == 5 ? 12 : 8);
  return radius <= 2 ? 16 : (radius == 3 ? 12 : 8);
}

template <int kChannels, int kRadius>
struct FilterStrips : Stage<kWarpSize, resident_warps(kChannels, kRadius)> {
  __device__ static void run(const Job<kChannels>& job, const StripGrid& grid,
                             const Pixels<kChannels>& pixels) {
    const StripGrid::Place place = grid.place();
    filter_strip<kRadius>(LayerFilter<kChannels>(pixels, job, place.layer), grid, place);
  }
};

template <int kChannels, int... kIndex>
auto kernels_by_radius(std::integer_sequence<int, kIndex...>) {
  return std::array{kernel_of<FilterStrips<kChannels, kIndex + 1>>()...};
}

}  // namespace

template <int kChannels>
void filter_in_strips(const Job<kChannels>& job, Stream& stream) {
  StripGrid grid(job.space_scale);
  for (int index = 0; index < job.layer_count; ++index) grid.add_layer(job.layers[index].from[0]);
  const LaunchShape shape = grid.fit(stream, job.radius, resident_warps(kChannels, job.radius));
  const auto kernels =
      kernels_by_radius<kChannels>(std::make_integer_sequence<int, kMaxStripRadius<kChannels>>());
  launch(stream, kernels[job.radius - 1], shape, job, grid, Pixels<kChannels>(job.color_scale));
}

template void filter_in_strips(const GreyJob&, Stream&);
template void filter_in_strips(const ColorJob&, Stream&);

}  // namespace cudaimage::bilateral_detail
