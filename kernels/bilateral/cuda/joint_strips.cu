// The joint bilateral filter for small windows.
#include <utility>

#include "kernels/bilateral/cuda/strips.cuh"
#include "kernels/bilateral/joint_job.hpp"
#include "kernels/core/border.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::bilateral_detail {
namespace {

// As many as the registers of a multiprocessor allow.
constexpr int resident_warps(int radius) { return radius <= 2 ? 12 : 8; }

// In place of a mean that has to be worked out again.
constexpr float kUnreliable = std::numeric_limits<float>::infinity();

// The whole warp works on one pixel, since few of a row need this.
__attribute__((noinline)) __device__ float careful_mean(const JointJob& job, int x, int y) {
  const JointPixel center = job.load(x, y);
  const int side = 2 * job.radius + 1;
  CarefulSums sums;
  for (int tap = threadIdx.x; tap < side * side; tap += kWarpSize) {
    const int dx = tap % side - job.radius;
    const int dy = tap / side - job.radius;
    job.add_carefully(sums, center, job.load(x + dx, y + dy), dx, dy);
  }
  for (int flip = 1; flip < kWarpSize; flip *= 2) {
    sums.weight += __shfl_xor_sync(kWholeWarp, sums.weight, flip);
    sums.value += __shfl_xor_sync(kWholeWarp, sums.value, flip);
  }
  return sums.mean();
}

template <bool kValueTerm>
class JointFilter {
 public:
  using Fetched = JointBits;

  // A hole takes weights but gives none, so each side of a pair counts the other's `presence`.
  struct alignas(16) Sample {
    float value, presence;  // both 0 for a hole
    float half_value;       // its differences cannot overflow; kNoValue for a hole
    unsigned guide;
  };

  struct Sums {
    float weight, value;

    __device__ __forceinline__ void operator+=(const Sums& other) {
      weight += other.weight;
      value += other.value;
    }
  };

  static constexpr WindowShape kShape = WindowShape::Square;

  __device__ __forceinline__ JointFilter(const JointJob& job, ColorTerm guide_term)
      : job_(job), guide_term_(guide_term) {}

  __device__ __forceinline__ int width() const { return job_.map.width; }
  __device__ __forceinline__ int height() const { return job_.map.height; }
  __device__ __forceinline__ int source_column(int x) const {
    return border_position(x, width(), Border::Zero);
  }
  __device__ __forceinline__ int source_row(int y) const {
    return border_position(y, height(), Border::Zero);
  }
  __device__ __forceinline__ JointBits fetch(int row, int column) const {
    return job_.fetch(max(column, 0), max(row, 0));
  }

  __device__ __forceinline__ Sample sample(const JointBits& bits, int row, int column) const {
    const JointPixel pixel = job_.decode(bits);
    const bool hole = pixel.is_hole() || row < 0 || column < 0;
    return {hole ? 0 : pixel.value, hole ? 0.0F : 1.0F, hole ? kNoValue : pixel.value / 2, pixel.guide};
  }

  __device__ __forceinline__ void add_pair(Sums& first_sums, Sums& second_sums, const Sample& first,
                                           const Sample& second, float exponent) const {
    exponent = guide_term_.add_to(exponent, first.guide, second.guide);
    if constexpr (kValueTerm) {
      const float distance = (first.half_value - second.half_value) * half_value_scale_;
      exponent = fminf(exponent, exponent - distance * distance);  // beside a hole, the second is NaN
    }
    const float weight = power_of_two(exponent);
    add(first_sums, second, weight);
    add(second_sums, first, weight);
  }

  __device__ __forceinline__ unsigned result(Sums sums, const Sample& center) const {
    add(sums, center, 1);
    constexpr float kRoundingError = 2e-6F;  // flat areas are to stay exactly flat
    float mean = sums.value * reciprocal(sums.weight);
    if (fabsf(mean - center.value) <= kRoundingError * fabsf(center.value)) mean = center.value;
    const bool stays = center.presence == 0 && (!job_.fill_holes || sums.weight == 0);
    return __float_as_uint(stays ? kNoValue : (is_reliable(mean, sums.weight) ? mean : kUnreliable));
  }

  __device__ __forceinline__ void store(int y, const LaneValues<unsigned>& columns,
                                        const LaneValues<unsigned>& results) const {
#pragma unroll
    for (int turn = 0; turn < kLaneColumns; ++turn) {
      float mean = __uint_as_float(results[turn]);
      for (unsigned lanes = __ballot_sync(kWholeWarp, mean == kUnreliable); lanes != 0;) {
        const unsigned column = __shfl_sync(kWholeWarp, columns[turn], __ffs(lanes) - 1);
        const float careful = careful_mean(job_, column, y);
        if (column == columns[turn]) mean = careful;
        lanes &= __ballot_sync(kWholeWarp, column != columns[turn]);
      }
      job_.store(columns[turn], y, mean);
    }
  }

 private:
  static __device__ __forceinline__ void add(Sums& sums, const Sample& tap, float weight) {
    constexpr float kTrace =
        1e-30F;  // too faint to count, but it tells a hole with neighbours from one without
    sums.weight += (weight + kTrace) * tap.presence;
    sums.value += weight * tap.value;
  }

  const JointJob& job_;
  const ColorTerm guide_term_;
  const float half_value_scale_ = fminf(2 * job_.value_scale, std::numeric_limits<float>::max());
};

template <bool kValueTerm, int kRadius>
struct FilterJointStrips : Stage<kWarpSize, resident_warps(kRadius)> {
  __device__ static void run(const JointJob& job, const StripGrid& grid, const ColorTerm& guide_term) {
    filter_strip<kRadius>(JointFilter<kValueTerm>(job, guide_term), grid, grid.place());
  }
};

template <int... kIndex>
auto kernels_by_radius(bool value_term, std::integer_sequence<int, kIndex...>) {
  return std::array{value_term ? kernel_of<FilterJointStrips<true, kIndex + 1>>()
                               : kernel_of<FilterJointStrips<false, kIndex + 1>>()...};
}

}  // namespace

void joint_filter_in_strips(const JointJob& job, Stream& stream) {
  StripGrid grid(job.space_scale);
  grid.add_layer(job.map);
  const LaunchShape shape = grid.fit(stream, job.radius, resident_warps(job.radius));
  const auto kernels =
      kernels_by_radius(job.value_scale > 0, std::make_integer_sequence<int, kMaxJointStripRadius>());
  launch(stream, kernels[job.radius - 1], shape, job, grid, ColorTerm(job.guide_scale));
}

}  // namespace cudaimage::bilateral_detail
