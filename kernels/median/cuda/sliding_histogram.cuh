// Medians of bytes in windows of any size, by histograms in shared memory that slide down a strip.
//
// A step costs one row of the window, however high that is, and the same for any picture. Each lane has one
// histogram for two neighbouring windows, in the halves of its counters, so one atomic addition counts a
// sample for both. The first warp counts the row that enters while the second takes out the row that leaves;
// then each searches one half.
#pragma once

#include <algorithm>

#include "kernels/core/block.cuh"
#include "kernels/median/cuda/samples.cuh"

namespace cudaimage::sliding {

inline constexpr int kStripWidth = 2 * kWarpSize;
inline constexpr int kLeastStripHeight = 16;
inline constexpr int kThreads = 2 * kWarpSize;
inline constexpr int kFanOut = 16;
inline constexpr int kLoadsPerRow = divide_up(kStripWidth + 2 * kMaxMedianRadius, kWarpSize);

// A lane keeps to its own bank.
struct Counters {
  uint32_t fine[kFanOut * kFanOut][kWarpSize];
  uint32_t coarse[kFanOut][kWarpSize];
};

struct SharedMemory {
  Counters counters;
  uint32_t rows[2][kLoadsPerRow * kWarpSize / 4 + 1];  // bytes; with a word to spare for unaligned reads
};

// How many strips the GPU works on at once.
inline int resident_blocks(const DeviceLimits& limits) {
  constexpr size_t kDriverBytes = 1024;
  const size_t each = limits.max_shared_bytes / (sizeof(SharedMemory) + kDriverBytes);
  return limits.multiprocessors * std::max(1, static_cast<int>(each));
}

// A warp's share of a row on its way from the picture to shared memory.
class RowFetcher {
 public:
  __device__ RowFetcher(const MedianChannel& channel, Border border, int left)
      : input_(channel.input), black_(channel.black), border_(border) {
#pragma unroll
    for (int load = 0; load < kLoadsPerRow; ++load) {
      const int x = left + position(load);
      columns_[load] = input_.at(readable_position(x, input_.width, border), 0);
      if (border == Border::Zero && is_outside(x, input_.width)) black_columns_ |= 1U << load;
    }
  }

  __device__ void fetch(int row) {
    const int y = readable_position(row, input_.height, border_);
    black_loads_ = border_ == Border::Zero && y != row ? ~0U : black_columns_;
#pragma unroll
    for (int load = 0; load < kLoadsPerRow; ++load) {
      samples_[load] = __ldg(columns_[load] + y * input_.stride);
    }
  }

  __device__ void deliver(uint32_t* row) const {
#pragma unroll
    for (int load = 0; load < kLoadsPerRow; ++load) {
      reinterpret_cast<uint8_t*>(row)[position(load)] = black_loads_ >> load & 1 ? black_ : samples_[load];
    }
    __syncwarp();
  }

 private:
  static __device__ int position(int load) {
    return load * kWarpSize + static_cast<int>(threadIdx.x % kWarpSize);
  }

  const ComponentView input_;
  const uint32_t black_;
  const Border border_;
  const uint8_t* columns_[kLoadsPerRow];
  uint32_t samples_[kLoadsPerRow] = {};
  unsigned black_columns_ = 0, black_loads_ = 0;  // a bit for each load
};

// Adds `amount` to the counters of the first kCount bytes of `samples`.
template <int kCount>
__device__ __forceinline__ void count_samples(Counters& counters, uint32_t samples, uint32_t amount) {
  const uint32_t lane_offset = threadIdx.x % kWarpSize * sizeof(uint32_t);
  const auto add = [&](void* bins, uint32_t indices, int byte) {
    // One dot product picks the byte, scales it and adds the lane.
    const uint32_t offset = __dp4a(indices, uint32_t{sizeof counters.fine[0]} << 8 * byte, lane_offset);
    atomicAdd(reinterpret_cast<uint32_t*>(static_cast<uint8_t*>(bins) + offset), amount);
  };
#pragma unroll
  for (int byte = 0; byte < kCount; ++byte) {
    add(counters.fine, samples, byte);
    add(counters.coarse, samples >> 4 & 0x0f0f0f0f, byte);
  }
}

// Counts a row into this lane's two windows, or out of them with a `sign` of -1.
__device__ __forceinline__ void count_row(Counters& counters, const uint32_t* row, int radius,
                                          uint32_t sign) {
  constexpr uint32_t kLeftWindow = 1, kRightWindow = 1 << 16;
  const unsigned first = 2 * (threadIdx.x % kWarpSize);
  const auto* bytes = reinterpret_cast<const uint8_t*>(row);
  const uint32_t leftmost = bytes[first];
  const uint32_t rightmost = bytes[first + 2 * radius + 1];
  const uint32_t* words = row + first / 4;
  const unsigned shift = (first % 4 + 1) * 8;
  const uint32_t both = sign * (kLeftWindow + kRightWindow);
  uint32_t low = words[0];
  uint32_t high = words[1];
#pragma unroll 2
  for (int word = 0; word < radius / 2; ++word) {
    const uint32_t next = words[word + 2];  // ahead of the additions, or it would queue behind them
    count_samples<4>(counters, __funnelshift_r(low, high, shift), both);
    low = high;
    high = next;
  }
  if (radius % 2 != 0) count_samples<2>(counters, __funnelshift_r(low, high, shift), both);
  count_samples<1>(counters, leftmost, sign * kLeftWindow);
  count_samples<1>(counters, rightmost, sign * kRightWindow);
}

struct Selection {
  uint32_t bin;
  uint32_t rank;  // among the samples in that bin
};

// Which of kFanOut bins holds the sample with `rank` others before it in this thread's window.
__device__ __forceinline__ Selection select_bin(const uint32_t (*bins)[kWarpSize], uint32_t rank) {
  const unsigned half = threadIdx.x / kWarpSize;
  Selection found{kFanOut - 1, rank};
#pragma unroll
  for (int bin = 0; bin < kFanOut - 1; ++bin) {
    rank -= reinterpret_cast<const uint16_t*>(&bins[bin][threadIdx.x % kWarpSize])[half];
    found.bin -= rank >> 31;  // it wraps around from the bin that holds the sample on
    found.rank = min(found.rank, rank);
  }
  return found;
}

// Calls emit(x, y, Selection) with the median of each window centred in `area`, which is at most kStripWidth
// wide. For a block of kThreads.
template <class Emit>
__device__ __forceinline__ void filter_strip(const MedianJob& job, const MedianChannel& channel,
                                             const Rectangle& area, Emit emit) {
  __shared__ SharedMemory shared;
  Counters& counters = shared.counters;
  for (unsigned index = threadIdx.x; index < sizeof counters / sizeof(uint32_t); index += kThreads) {
    reinterpret_cast<uint32_t*>(&counters)[index] = 0;
  }
  __syncthreads();

  const int warp = static_cast<int>(threadIdx.x / kWarpSize);
  const int column = 2 * static_cast<int>(threadIdx.x % kWarpSize) + warp;
  const int lag = warp * job.window_height();
  RowFetcher fetcher(channel, job.border, area.x - job.radius_x);
  fetcher.fetch(area.y - job.radius_y);
  for (int y = -2 * job.radius_y; y < area.height; ++y) {
    if (y + 2 * job.radius_y >= lag) {
      fetcher.deliver(shared.rows[warp]);
      fetcher.fetch(area.y + y + job.radius_y + 1 - lag);
      count_row(counters, shared.rows[warp], job.radius_x, warp == 0 ? 1 : ~0U);
      __syncwarp();
    }
    if (y < 0) continue;
    __syncthreads();
    const Selection coarse = select_bin(counters.coarse, job.median_rank());
    const Selection fine = select_bin(counters.fine + coarse.bin * kFanOut, coarse.rank);
    __syncthreads();
    if (column < area.width)
      emit(area.x + column, area.y + y, Selection{coarse.bin * kFanOut + fine.bin, fine.rank});
  }
}

}  // namespace cudaimage::sliding
