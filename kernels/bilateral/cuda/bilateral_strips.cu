// The bilateral filter for small windows.
#include <utility>

#include "kernels/bilateral/cuda/pixels.cuh"
#include "kernels/bilateral/cuda/strips.cuh"

namespace cudaimage::bilateral_detail {
namespace {

// As many as the registers of a multiprocessor allow.
constexpr int resident_warps(int channels, int radius) {
  if (channels == 1) return radius <= 4 ? 16 : (radius == 5 ? 12 : 8);
  return radius <= 2 ? 16 : (radius == 3 ? 12 : 8);
}

template <int kChannels>
class LayerFilter : public Pixels<kChannels> {
 public:
  using typename Pixels<kChannels>::Sample;
  using typename Pixels<kChannels>::Sums;
  using Fetched = Levels<kChannels>;

  static constexpr WindowShape kShape = WindowShape::Round;

  __device__ __forceinline__ LayerFilter(const Pixels<kChannels>& pixels, const Job<kChannels>& job,
                                         int layer)
      : Pixels<kChannels>(pixels), job_(job), layer_(job.layers[kChannels == 1 ? layer : 0]) {}

  __device__ __forceinline__ int width() const { return layer_.width(); }
  __device__ __forceinline__ int height() const { return layer_.height(); }
  __device__ __forceinline__ int source_column(int x) const {
    return border_position(x, width(), job_.border);
  }
  __device__ __forceinline__ int source_row(int y) const { return border_position(y, height(), job_.border); }

  __device__ __forceinline__ Fetched fetch(int row, int column) const {
    return load_pixel(job_, layer_, max(column, 0), max(row, 0));
  }

  __device__ __forceinline__ Sample sample(const Fetched& fetched, int row, int column) const {
    const auto compact = this->compact(fetched);
    return this->expand(row < 0 || column < 0 ? black_ : compact);
  }

  __device__ __forceinline__ unsigned result(Sums sums, const Sample& center) const {
    this->add_center(sums, center);
    return Pixels<kChannels>::result(sums, center);
  }

  __device__ __forceinline__ void store(int y, const LaneValues<unsigned>& columns,
                                        const LaneValues<unsigned>& results) const {
#pragma unroll
    for (int turn = 0; turn < kLaneColumns; ++turn)
      store_pixel(job_, layer_, columns[turn], y, results[turn]);
    if (!has_fourth(job_)) return;
#pragma unroll
    for (int turn = 0; turn < kLaneColumns; ++turn) copy_fourth(job_, columns[turn], y);
  }

 private:
  const Job<kChannels>& job_;
  const Layer<kChannels> layer_;
  const typename Pixels<kChannels>::Compact black_ = this->compact(black_levels(layer_));
};

template <int kChannels, int kRadius>
__global__ void __launch_bounds__(kWarpSize, resident_warps(kChannels, kRadius))
    filter_strips(const __grid_constant__ Job<kChannels> job, const __grid_constant__ StripGrid grid,
                  const Pixels<kChannels> pixels) {
  const StripGrid::Place place = grid.place();
  filter_strip<kRadius>(LayerFilter<kChannels>(pixels, job, place.layer), grid, place);
}

template <int kChannels, int... kIndex>
auto kernels_by_radius(std::integer_sequence<int, kIndex...>) {
  return std::array{&filter_strips<kChannels, kIndex + 1>...};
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
