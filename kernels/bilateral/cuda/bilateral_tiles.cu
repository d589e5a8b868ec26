// The bilateral filter for windows too large for the strip kernels.
#include "kernels/bilateral/cuda/pixels.cuh"
#include "kernels/bilateral/cuda/tiles.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::bilateral_detail {
namespace {

template <int kChannels>
class TileFilter : public Pixels<kChannels> {
 public:
  using typename Pixels<kChannels>::Sums;
  using typename Pixels<kChannels>::Compact;
  using Center = typename Pixels<kChannels>::Sample;

  static constexpr bool kSumsByColumn = kChannels == 1;

  __device__ __forceinline__ TileFilter(const Pixels<kChannels>& pixels, const Job<kChannels>& job,
                                        const Layer<kChannels>& layer)
      : Pixels<kChannels>(pixels), job_(job), layer_(layer) {}

  __device__ __forceinline__ int width() const { return layer_.width(); }
  __device__ __forceinline__ int height() const { return layer_.height(); }

  __device__ __forceinline__ Compact load(int x, int y) const {
    const int column = border_position(x, width(), job_.border);
    const int row = border_position(y, height(), job_.border);
    const Compact read = this->compact(load_pixel(job_, layer_, max(column, 0), max(row, 0)));
    return column < 0 || row < 0 ? this->compact(black_levels(layer_)) : read;
  }

  __device__ __forceinline__ Center center(Compact compact) const { return this->expand(compact); }

  __device__ __forceinline__ void finish(int x, int y, const Sums& sums, const Center& center, const Compact*,
                                         int) const {
    store_pixel(job_, layer_, x, y, this->result(sums, center));
    if (has_fourth(job_)) copy_fourth(job_, x, y);
  }

 private:
  const Job<kChannels>& job_;
  const Layer<kChannels>& layer_;
};

template <int kChannels>
struct FilterTiles : Stage<kMaxTileWarps * kWarpSize, (kChannels == 1 ? 4 : 2)> {
  __device__ static void run(GridLayer layer, const Job<kChannels>& job, const Window& window,
                             const Pixels<kChannels>& pixels) {
    filter_tile(TileFilter<kChannels>(pixels, job, job.layers[kChannels == 1 ? layer.index : 0]), window);
  }
};

}  // namespace

template <int kChannels>
void filter_in_tiles(const Job<kChannels>& job, Stream& stream) {
  const LaunchShape shape = tile_launch(stream, job.layers[0].from[0], job.layer_count, job.radius,
                                        sizeof(typename Pixels<kChannels>::Compact));
  launch(stream, kernel_of<FilterTiles<kChannels>>(), shape, job,
         Window(WindowShape::Round, job.radius, job.space_scale), Pixels<kChannels>(job.color_scale));
}

template void filter_in_tiles(const GreyJob&, Stream&);
template void filter_in_tiles(const ColorJob&, Stream&);

}  // namespace cudaimage::bilateral_detail
