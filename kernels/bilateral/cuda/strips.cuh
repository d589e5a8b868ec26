// A weighted mean over a small window, which works out each weight once for both of its pixels.
//
// Two pixels give each other the same weight, and a weight costs more than the sums that it goes into. A warp
// walks down a strip of the picture, whose last rows it keeps in shared memory. Each lane owns a few adjacent
// columns, and pairs their pixels with those below them and to their right. The sums for all of these stay in
// registers; when a row is complete, those for other lanes' columns are handed over.
//
// A Filter has:
//   kShape, and width() and height()
//   source_column(x) and source_row(y), for any position, are as from border_position
//   fetch(row, column) reads a pixel there, or any pixel for -1
//   sample(fetched, row, column) turns that into a Sample, of 4 or 16 bytes
//   add_pair(sums, other sums, sample, other sample, the grid's space_term)
//   result(sums, sample) adds the centre and gives a word, which store(y, columns, words) takes
#pragma once

#include <array>

#include "kernels/bilateral/weights.hpp"
#include "kernels/core/block.cuh"
#include "kernels/core/image.hpp"
#include "kernels/runtime/launch.hpp"

namespace cudaimage::bilateral_detail {

inline constexpr int kLaneColumns = 4;

// The other two lanes only serve their neighbours.
inline constexpr int kStripColumns = (kWarpSize - 2) * kLaneColumns;

// What a lane stores of a row. Neighbouring lanes have neighbouring pixels.
template <class Value>
using LaneValues = std::array<Value, kLaneColumns>;

// The strips of a frame, numbered through its layers. A warp takes one strip.
class StripGrid {
 public:
  static constexpr int kMaxLayers = 3;
  static constexpr int kMaxSquaredDistance = 49;

  struct Place {
    int layer, left, top;
  };

  explicit StripGrid(float space_scale) {
    for (int squared = 0; squared <= kMaxSquaredDistance; ++squared) {
      space_exponents_[squared] = -space_scale * space_scale * static_cast<float>(squared);
    }
  }

  // The largest comes first.
  void add_layer(const ComponentView& layer) {
    across_[layers_] = divide_up(layer.width, kStripColumns);
    heights_[layers_++] = layer.height;
  }

  // A strip repeats some work of the one above, so strips are tall, and all run at once. Two warps keep a
  // scheduler nearly busy; more are worth having only while their strips stay tall.
  LaunchShape fit(const Stream& stream, int radius, int resident_warps, int radii_tall = 8) {
    constexpr int kSchedulers = 4;
    int warps = resident_warps;
    const int multiprocessors = stream.limits().multiprocessors;
    const int strip_rows = number_strips(1);
    while (warps > 2 * kSchedulers && strip_rows / (warps * multiprocessors) < radii_tall * radius)
      warps -= kSchedulers;
    int rows = std::max(radius, strip_rows / (warps * multiprocessors));
    while (number_strips(rows) > warps * multiprocessors && rows < heights_[0]) ++rows;
    return {dim3(number_strips(rows)), dim3(kWarpSize)};
  }

  __device__ __forceinline__ Place place(int strip = static_cast<int>(blockIdx.x)) const {
    const int layer = (strip >= first_[1]) + (strip >= first_[2]);
    const int in_layer = strip - first_[layer];
    return {layer, in_layer % across_[layer] * kStripColumns, in_layer / across_[layer] * rows_};
  }

  __device__ __forceinline__ int rows() const { return rows_; }
  __device__ __forceinline__ float space_term(int dx, int dy) const {
    return space_exponents_[dx * dx + dy * dy];
  }

 private:
  int number_strips(int rows) {
    rows_ = rows;
    int strips = 0;
    for (int layer = 0; layer < kMaxLayers; ++layer) {
      first_[layer] = strips;
      strips += across_[layer] * divide_up(heights_[layer], rows);
    }
    return strips;
  }

  int layers_ = 0, rows_ = 0;
  int across_[kMaxLayers] = {}, heights_[kMaxLayers] = {}, first_[kMaxLayers] = {};
  float space_exponents_[kMaxSquaredDistance + 1];
};

template <class Sums>
__device__ __forceinline__ Sums from_lane_to_left(const Sums& sums, int distance) {
  auto parts = std::bit_cast<std::array<unsigned, sizeof(Sums) / sizeof(unsigned)>>(sums);
#pragma unroll
  for (unsigned& part : parts) part = __shfl_up_sync(kWholeWarp, part, distance);
  return std::bit_cast<Sums>(parts);
}

template <class Filter, int kRadius, class Grid = StripGrid>
class Strip {
  using Sample = typename Filter::Sample;

  static constexpr int kRows = kRadius + 1;
  static constexpr int kSpan = kLaneColumns + kRadius;  // a lane's columns and those that they reach
  static constexpr int kLeftMargin = round_up(kRadius, kLaneColumns);
  static constexpr int kFetchTurns = divide_up(kLeftMargin + kStripColumns + kRadius, kWarpSize);

  // A gap after each lane's wide samples spreads the lanes over the banks.
  static __device__ constexpr int ring_index(int column) {
    return sizeof(Sample) == 4 ? column : column + column / kLaneColumns;
  }

  struct FetchedRow {
    int source;
    typename Filter::Fetched pixels[kFetchTurns];
  };

 public:
  struct alignas(16) Shared {
    Sample ring[kRows][ring_index(std::max(kFetchTurns * kWarpSize, (kWarpSize + 1) * kLaneColumns))];
    unsigned results[kWarpSize * kLaneColumns];
  };

  __device__ __forceinline__ Strip(const Filter& filter, const Grid& grid, Shared& shared, int left)
      : filter_(filter), grid_(grid), shared_(shared), left_(left) {
#pragma unroll
    for (int turn = 0; turn < kFetchTurns; ++turn) {
      source_columns_[turn] = filter.source_column(left - kLeftMargin + threadIdx.x + turn * kWarpSize);
    }
#pragma unroll
    for (int dy = 0; dy < kRows; ++dy)
      lane_rows_[dy] = shared.ring[dy] + threadIdx.x * ring_index(kLaneColumns);
  }

  __device__ __forceinline__ void filter_rows(int top) {
    const int bottom = min(top + grid_.rows(), filter_.height());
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
  __device__ __forceinline__ FetchedRow fetch_row(int y) const {
    FetchedRow row{filter_.source_row(y), {}};
#pragma unroll
    for (int turn = 0; turn < kFetchTurns; ++turn)
      row.pixels[turn] = filter_.fetch(row.source, source_columns_[turn]);
    return row;
  }

  __device__ __forceinline__ void write_row(int dy, const FetchedRow& row) {
    Sample* first = lane_rows_[dy] - threadIdx.x * ring_index(kLaneColumns) + ring_index(threadIdx.x);
#pragma unroll
    for (int turn = 0; turn < kFetchTurns; ++turn) {
      first[ring_index(turn * kWarpSize)] =
          filter_.sample(row.pixels[turn], row.source, source_columns_[turn]);
    }
  }

  // The last lane may read past what was written, into sums that no one takes.
  __device__ __forceinline__ void read_row(int dy, Sample (&samples)[kSpan]) const {
    const auto* first = static_cast<const Sample*>(__builtin_assume_aligned(lane_rows_[dy], 16));
#pragma unroll
    for (int x = 0; x < kSpan; ++x) samples[x] = first[ring_index(x)];
  }

  // The highest row that matters reaches only the strip's first, so it needs no full round.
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

  __device__ __forceinline__ void pair_within_row(const Sample (&row)[kSpan]) {
#pragma unroll
    for (int dx = 1; dx <= kRadius; ++dx) {
#pragma unroll
      for (int x = 0; x < kLaneColumns; ++x) {
        filter_.add_pair(sums_[0][x], sums_[0][x + dx], row[x], row[x + dx], grid_.space_term(dx, 0));
      }
    }
  }

  // A pair belongs to the lane of its left pixel.
  __device__ __forceinline__ void pair_rows(const Sample (&upper)[kSpan], int dy) {
    Sample lower[kSpan];
    read_row(dy, lower);
#pragma unroll
    for (int dx = 0; dx <= kRadius; ++dx) {
      if (Filter::kShape == WindowShape::Round && dx * dx + dy * dy > kRadius * kRadius) continue;
      const auto space = grid_.space_term(dx, dy);
#pragma unroll
      for (int x = 0; x < kLaneColumns; ++x) {
        filter_.add_pair(sums_[0][x], sums_[dy][x + dx], upper[x], lower[x + dx], space);
        if (dx > 0) filter_.add_pair(sums_[dy][x], sums_[0][x + dx], lower[x], upper[x + dx], space);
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
      shared_.results[threadIdx.x * kLaneColumns + x] = filter_.result(sums_[0][x], row[x]);
    }
    __syncwarp();
  }

  __device__ __forceinline__ void store_row(int y) const {
    const int last = min(kStripColumns, filter_.width() - left_) - 1;
    LaneValues<unsigned> columns, results;
#pragma unroll
    for (int turn = 0; turn < kLaneColumns; ++turn) {
      // Spare lanes repeat the last pixel, which costs less than branching round them.
      const int column = min(static_cast<int>(threadIdx.x) + turn * kWarpSize, last);
      columns[turn] = left_ + column;
      results[turn] = shared_.results[kLeftMargin + column];
    }
    filter_.store(y, columns, results);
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

  const Filter& filter_;
  const Grid& grid_;
  Shared& shared_;
  const int left_;
  int source_columns_[kFetchTurns];
  Sample* lane_rows_[kRows];  // this lane's first column in each row of the ring, from the top down
  typename Filter::Sums sums_[kRows][kSpan] = {};
};

template <int kRadius, class Filter>
__device__ __forceinline__ void filter_strip(const Filter& filter, const StripGrid& grid,
                                             StripGrid::Place place) {
  __shared__ typename Strip<Filter, kRadius>::Shared shared;
  Strip<Filter, kRadius>(filter, grid, shared, place.left).filter_rows(place.top);
}

}  // namespace cudaimage::bilateral_detail
