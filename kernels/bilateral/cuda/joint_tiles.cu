// The joint bilateral filter for windows too large for the strip kernels.
#include "kernels/bilateral/cuda/tiles.cuh"
#include "kernels/bilateral/joint_job.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::bilateral_detail {
namespace {

template <bool kValueTerm>
class JointFilter {
 public:
  using Compact = JointPixel;
  using Sums = DifferenceSums;

  // A hole loses its weight through the base of its colour distance, which costs a tap nothing.
  struct Sample {
    float value;
    unsigned guide, distance_base;
  };

  struct Center {
    float value;
    unsigned guide;
    float value_scale;
  };

  static constexpr bool kSumsByColumn = true;

  __device__ __forceinline__ JointFilter(const JointJob& job, ColorTerm guide_term)
      : job_(job), guide_term_(guide_term) {}

  __device__ __forceinline__ int width() const { return job_.map.width; }
  __device__ __forceinline__ int height() const { return job_.map.height; }
  __device__ __forceinline__ JointPixel load(int x, int y) const { return job_.load(x, y); }

  __device__ __forceinline__ Sample expand(JointPixel pixel) const {
    const bool hole = pixel.is_hole();
    return {hole ? 0 : pixel.value, pixel.guide, hole ? ColorTerm::kNoWeight : kWholeNumberBits};
  }

  __device__ __forceinline__ Center center(JointPixel pixel) const {
    const bool hole = pixel.is_hole();
    return {hole ? 0 : pixel.value, pixel.guide, hole ? 0 : job_.value_scale};
  }

  __device__ __forceinline__ void add_tap(Sums& sums, const Center& center, const Sample& tap,
                                          float exponent) const {
    const float difference = tap.value - center.value;
    exponent = guide_term_.add_to(exponent, center.guide, tap.guide, tap.distance_base);
    if constexpr (kValueTerm) {
      const float scaled = difference * center.value_scale;
      exponent -= scaled * scaled;
    }
    const float weight = power_of_two(exponent);
    sums.weight += weight;
    sums.difference += weight * difference;
  }

  __device__ __forceinline__ void finish(int x, int y, const Sums& sums, const Center&,
                                         const JointPixel* pixel, int pitch) const {
    job_.finish(x, y, sums, pixel, pitch, 1);
  }

 private:
  const JointJob& job_;
  ColorTerm guide_term_;
};

template <bool kValueTerm>
struct FilterJointTiles : Stage<kMaxTileWarps * kWarpSize, 2> {
  __device__ static void run(const JointJob& job, const Window& window, const ColorTerm& guide_term) {
    filter_tile(JointFilter<kValueTerm>(job, guide_term), window);
  }
};

}  // namespace

void joint_filter_in_tiles(const JointJob& job, Stream& stream) {
  launch(stream,
         job.value_scale > 0 ? kernel_of<FilterJointTiles<true>>() : kernel_of<FilterJointTiles<false>>(),
         tile_launch(stream, job.map, 1, job.radius, sizeof(JointPixel)), job,
         Window(WindowShape::Square, job.radius, job.space_scale), ColorTerm(job.guide_scale));
}

}  // namespace cudaimage::bilateral_detail
