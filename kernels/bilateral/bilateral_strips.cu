// The bilateral filter for small windows, which works out each weight once for both of its pixels.
//
// The special-function unit allows one weight in eight instructions' time, and a tap needs only five. Since
// two pixels give each other the same weight, half of that unit's work can go. A warp walks down a strip of
// the picture, whose last rows it keeps in shared memory. Each lane owns a few adjacent columns, and pairs
// their pixels with those below them and to their right. The sums for all of these stay in registers; when a
// row is complete, those for other lanes' columns are handed over.
#include <array>
#include <utility>

#include "kernels/bilateral/pixels.cuh"
#include "kernels/core/launch.hpp"

namespace cudaimage::bilateral_detail {
namespace {

constexpr int kLaneColumns = 4;
constexpr int kWarpColumns = kWarpSize * kLaneColumns;

// The outermost lanes only serve their neighbours.
CUDAIMAGE_HOST_DEVICE constexpr int margin_columns(int radius) { return round_up(radius, kLaneColumns); }
CUDAIMAGE_HOST_DEVICE constexpr int strip_columns(int radius) {
  return kWarpColumns - 2 * margin_columns(radius);
}

// As many as the registers allow, in a multiple of the four schedulers.
constexpr int warps_per_multiprocessor(int channels, int radius) {
  if (channels == 1) return radius <= 2 ? 24 : (radius <= 4 ? 16 : (radius == 5 ? 12 : 8));
  return radius <= 2 ? 16 : (radius == 3 ? 12 : 8);
}

template <class Sums>
__device__ __forceinline__ Sums from_lane_to_left(const Sums& sums, int distance) {
  auto parts = std::bit_cast<std::array<float, sizeof(Sums) / sizeof(float)>>(sums);
#pragma unroll
  for (float& part : parts) part = __shfl_up_sync(kWholeWarp, part, distance);
  return std::bit_cast<Sums>(parts);
}

template <int kChannels>
struct StripJob {
  Job<kChannels> job;
  Pixels<kChannels> pixels;
  int strip_rows;
  int strips_across[Job<kChannels>::kMaxLayers], first_strip[Job<kChannels>::kMaxLayers];
  float space_exponents[kMaxStripRadius<kChannels> * kMaxStripRadius<kChannels> + 1];  // by dx² + dy²
};

template <int kChannels, int kRadius>
class Strip {
  using Sample = typename Pixels<kChannels>::Sample;
  using Sums = typename Pixels<kChannels>::Sums;

  struct FetchedRow {
    Levels<kChannels> levels[kLaneColumns];
    int source_row;
  };

  static constexpr int kRows = kRadius + 1;
  static constexpr int kSpan = kLaneColumns + kRadius;  // a lane's columns and those that they reach
  static constexpr int kMargin = margin_columns(kRadius);

  // A gap after each lane's colour samples spreads the lanes over the banks.
  static __device__ constexpr int ring_index(int column) {
    return kChannels == 1 ? column : column + column / kLaneColumns;
  }

 public:
  struct alignas(16) Shared {
    Sample ring[kRows][ring_index(kWarpColumns + kMargin)];
    unsigned results[kWarpColumns];
  };

  __device__ __forceinline__ Strip(const StripJob<kChannels>& work, const Layer<kChannels>& layer,
                                   Shared& shared, int left)
      : work_(work), layer_(layer), shared_(shared), left_(left) {
#pragma unroll
    for (int turn = 0; turn < kLaneColumns; ++turn) {
      const int x = left - kMargin + column_in_turn(turn);
      source_columns_[turn] = border_position(x, layer.width(), work.job.border);
    }
#pragma unroll
    for (int dy = 0; dy < kRows; ++dy)
      lane_rows_[dy] = shared.ring[dy] + threadIdx.x * ring_index(kLaneColumns);
  }

  __device__ __forceinline__ void filter_rows(int top, int bottom) {
    start_above(top);
#pragma unroll 1
    for (int y = top - kRadius + 1; y < bottom; ++y) {
      const FetchedRow next = fetch_row(y + kRows);  // arrives while this row is worked on
      Sample upper[kSpan];
      read_row(0, upper);
#pragma unroll
      for (int dy = 1; dy <= kRadius; ++dy) pair_rows(upper, dy);
      if (y >= top) {
        pair_within_row(upper);
        finish_row(upper);
        store_row(y);
      }
      advance(next);
    }
  }

 private:
  // In global memory, neighbouring lanes take neighbouring pixels.
  static __device__ __forceinline__ int column_in_turn(int turn) { return threadIdx.x + turn * kWarpSize; }

  __device__ __forceinline__ FetchedRow fetch_row(int y) const {
    FetchedRow fetched;
    fetched.source_row = border_position(y, layer_.height(), work_.job.border);
    const Row<kChannels> row(work_.job, layer_.from, max(fetched.source_row, 0));
#pragma unroll
    for (int turn = 0; turn < kLaneColumns; ++turn)
      fetched.levels[turn] = row.load(max(source_columns_[turn], 0));
    return fetched;
  }

  __device__ __forceinline__ void write_row(int dy, FetchedRow row) {
    if (work_.job.border == Border::Zero) {
#pragma unroll
      for (int turn = 0; turn < kLaneColumns; ++turn) {
        if ((source_columns_[turn] | row.source_row) < 0) row.levels[turn] = black_levels(layer_);
      }
    }
    Sample* first = lane_rows_[dy] - threadIdx.x * ring_index(kLaneColumns) + ring_index(threadIdx.x);
#pragma unroll
    for (int turn = 0; turn < kLaneColumns; ++turn) {
      first[ring_index(turn * kWarpSize)] = work_.pixels.expand(work_.pixels.compact(row.levels[turn]));
    }
  }

  // The highest row that matters reaches the strip with one tap only, so it needs no full round.
  __device__ __forceinline__ void start_above(int top) {
    FetchedRow rows[kRows + 1];
#pragma unroll
    for (int index = 0; index <= kRows; ++index) rows[index] = fetch_row(top - kRadius + index);
#pragma unroll
    for (int dy = 0; dy < kRows; ++dy) write_row(dy, rows[dy]);
    __syncwarp();
    Sample highest[kSpan];
    read_row(0, highest);
    pair_rows(highest, kRadius);
    advance(rows[kRows]);
  }

  // The last lanes read past what was written, into sums that no one takes.
  __device__ __forceinline__ void read_row(int dy, Sample (&samples)[kSpan]) const {
    const auto* first = static_cast<const Sample*>(__builtin_assume_aligned(lane_rows_[dy], 16));
#pragma unroll
    for (int x = 0; x < kSpan; ++x) samples[x] = first[ring_index(x)];
  }

  __device__ __forceinline__ float space_exponent(int dx, int dy) const {
    return work_.space_exponents[dx * dx + dy * dy];
  }

  __device__ __forceinline__ void pair_within_row(const Sample (&row)[kSpan]) {
#pragma unroll
    for (int dx = 1; dx <= kRadius; ++dx) {
#pragma unroll
      for (int x = 0; x < kLaneColumns; ++x) {
        work_.pixels.add_pair(sums_[0][x], sums_[0][x + dx], row[x], row[x + dx], space_exponent(dx, 0));
      }
    }
  }

  // A pair belongs to the lane of its left pixel.
  __device__ __forceinline__ void pair_rows(const Sample (&upper)[kSpan], int dy) {
    Sample lower[kSpan];
    read_row(dy, lower);
#pragma unroll
    for (int dx = 0; dx <= kRadius; ++dx) {
      if (dx * dx + dy * dy > kRadius * kRadius) continue;
      const float exponent = space_exponent(dx, dy);
#pragma unroll
      for (int x = 0; x < kLaneColumns; ++x) {
        work_.pixels.add_pair(sums_[0][x], sums_[dy][x + dx], upper[x], lower[x + dx], exponent);
        if (dx > 0) work_.pixels.add_pair(sums_[dy][x], sums_[0][x + dx], lower[x], upper[x + dx], exponent);
      }
    }
  }

  __device__ __forceinline__ void finish_row(const Sample (&row)[kSpan]) {
#pragma unroll
    for (int x = kLaneColumns; x < kSpan; ++x) {
      sums_[0][x % kLaneColumns] += from_lane_to_left(sums_[0][x], x / kLaneColumns);
    }
#pragma unroll
    for (int x = 0; x < kLaneColumns; ++x) {
      work_.pixels.add_center(sums_[0][x], row[x]);
      shared_.results[threadIdx.x * kLaneColumns + x] = work_.pixels.result(sums_[0][x], row[x]);
    }
  }

  __device__ __forceinline__ void store_row(int y) const {
    __syncwarp();
    const int columns = min(strip_columns(kRadius), layer_.width() - left_);
    const Row<kChannels> row(work_.job, layer_.to, y);
#pragma unroll
    for (int turn = 0; turn < kLaneColumns; ++turn) {
      // Spare lanes repeat the last pixel, which costs less than branching round them.
      const int column = min(column_in_turn(turn), columns - 1);
      row.store(left_ + column, shared_.results[kMargin + column]);
    }
    if (!has_fourth(work_.job)) return;
#pragma unroll
    for (int turn = 0; turn < kLaneColumns; ++turn) {
      copy_fourth(work_.job, left_ + min(column_in_turn(turn), columns - 1), y);
    }
  }

  __device__ __forceinline__ void advance(const FetchedRow& next) {
    __syncwarp();
    write_row(0, next);
    __syncwarp();
    Sample* const newest = lane_rows_[0];
#pragma unroll
    for (int dy = 0; dy < kRadius; ++dy) lane_rows_[dy] = lane_rows_[dy + 1];
    lane_rows_[kRadius] = newest;
#pragma unroll
    for (int x = 0; x < kSpan; ++x) {
#pragma unroll
      for (int dy = 0; dy < kRadius; ++dy) sums_[dy][x] = sums_[dy + 1][x];
      sums_[kRadius][x] = {};
    }
  }

  const StripJob<kChannels>& work_;
  const Layer<kChannels>& layer_;
  Shared& shared_;
  const int left_;
  int source_columns_[kLaneColumns];
  Sample* lane_rows_[kRows];  // this lane's first column in each row of the ring, from the top down
  Sums sums_[kRows][kSpan] = {};
};

// A block is one warp, which lets the compiler keep what concerns whole rows in uniform registers.
template <int kChannels, int kRadius>
__global__ void __launch_bounds__(kWarpSize, std::min(16, warps_per_multiprocessor(kChannels, kRadius)))
    filter_strips(const __grid_constant__ StripJob<kChannels> work) {
  __shared__ typename Strip<kChannels, kRadius>::Shared shared;
  const int strip = blockIdx.x;
  int index = 0;
#pragma unroll
  for (int later = 1; later < Job<kChannels>::kMaxLayers; ++later) index += strip >= work.first_strip[later];
  const Layer<kChannels> layer = work.job.layers[index];
  const int in_layer = strip - work.first_strip[index];
  const int left = in_layer % work.strips_across[index] * strip_columns(kRadius);
  const int top = in_layer / work.strips_across[index] * work.strip_rows;
  Strip<kChannels, kRadius>(work, layer, shared, left)
      .filter_rows(top, min(top + work.strip_rows, layer.height()));
}

template <int kChannels, int... kIndex>
auto kernels_by_radius(std::integer_sequence<int, kIndex...>) {
  return std::array{&filter_strips<kChannels, kIndex + 1>...};
}

// Numbers the strips of all layers, and returns their count.
template <int kChannels>
int lay_out_strips(StripJob<kChannels>& work, int strip_rows) {
  work.strip_rows = strip_rows;
  int strips = 0;
  for (int index = 0; index < Job<kChannels>::kMaxLayers; ++index) {
    const Layer<kChannels>& layer = work.job.layers[index];
    work.first_strip[index] = strips;
    work.strips_across[index] = divide_up(layer.width(), strip_columns(work.job.radius));
    strips += work.strips_across[index] * divide_up(layer.height(), strip_rows);
  }
  return strips;
}

// Each strip repeats some work of the one above. So they are as tall as they can be while the GPU is full,
// and all run at once.
template <int kChannels>
int fit_strips(StripJob<kChannels>& work, int warps) {
  constexpr int kFewestRows = 4;
  int rows = std::max(kFewestRows, lay_out_strips(work, 1) / warps);
  while (lay_out_strips(work, rows) > warps && rows < work.job.layers[0].height()) ++rows;
  return lay_out_strips(work, rows);
}

}  // namespace

template <int kChannels>
void filter_in_strips(const Job<kChannels>& job, Stream& stream) {
  StripJob<kChannels> work{job, Pixels<kChannels>(job.color_scale), 0, {}, {}, {}};
  for (int squared = 0; squared <= job.radius * job.radius; ++squared) {
    work.space_exponents[squared] = -job.space_scale * job.space_scale * static_cast<float>(squared);
  }
  const int strips =
      fit_strips(work, stream.limits().multiprocessors * warps_per_multiprocessor(kChannels, job.radius));
  const auto kernels =
      kernels_by_radius<kChannels>(std::make_integer_sequence<int, kMaxStripRadius<kChannels>>());
  launch(stream, kernels[job.radius - 1], {dim3(strips), dim3(kWarpSize)}, work);
}

template void filter_in_strips(const GreyJob&, Stream&);
template void filter_in_strips(const ColorJob&, Stream&);

}  // namespace cudaimage::bilateral_detail
