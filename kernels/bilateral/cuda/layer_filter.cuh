// A layer of a bilateral job, as the Filter of a Strip.
#pragma once

#include "kernels/bilateral/cuda/pixels.cuh"
#include "kernels/bilateral/cuda/strips.cuh"

namespace cudaimage::bilateral_detail {

template <int kChannels, class Arithmetic = Pixels<kChannels>>
class LayerFilter : public Arithmetic {
 public:
  using typename Arithmetic::Sample;
  using typename Arithmetic::Sums;
  using Fetched = Levels<kChannels>;

  static constexpr WindowShape kShape = WindowShape::Round;

  __device__ __forceinline__ LayerFilter(const Arithmetic& pixels, const Job<kChannels>& job, int layer)
      : Arithmetic(pixels), job_(job), layer_(job.layers[kChannels == 1 ? layer : 0]) {}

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
    return Arithmetic::result(sums, center);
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
  const typename Arithmetic::Compact black_ = this->compact(black_levels(layer_));
};

}  // namespace cudaimage::bilateral_detail
