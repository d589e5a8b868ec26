// Windows up to 9x9 in any layout: a block unpacks a tile of one channel into shared memory, and each thread
// runs a selection network down two of its columns at once.
#include <array>
#include <utility>

#include "kernels/core/block.cuh"
#include "kernels/core/launch.hpp"
#include "kernels/median/cuda_samples.cuh"
#include "kernels/median/job.hpp"
#include "kernels/median/network.hpp"

namespace cudaimage {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kRowsPerThread = 8;
constexpr int kTileWidth = 2 * kWarpSize;  // a pair holds samples that lie kWarpSize apart
constexpr int kTileHeight = kWarps * kRowsPerThread;

// Each thread keeps to one column of pairs. `rows` holds the picture's row for each of the tile's.
template <int kHeight, int kPitch>
__device__ __forceinline__ void load_tile(const MedianJob& job, const ComponentView& input, int left,
                                          const int* rows, SamplePair (&tile)[kHeight][kPitch]) {
  constexpr int kRowsAtOnce = kThreads / kPitch;
  const int column = static_cast<int>(threadIdx.x % kPitch);
  const int first_row = static_cast<int>(threadIdx.x / kPitch);
  if (first_row >= kRowsAtOnce) return;
  uint8_t* low = input.at(readable_position(left + column, input.width, job.border), 0);
  uint8_t* high = input.at(readable_position(left + column + kWarpSize, input.width, job.border), 0);
  const auto load = [&]<class Sample>(Sample) {
    constexpr int kLoads = divide_up(kHeight, kRowsAtOnce);
    const auto row = [&](int index) {
      return index + 1 < kLoads ? first_row + index * kRowsAtOnce
                                : min(first_row + index * kRowsAtOnce, kHeight - 1);
    };
    SamplePair pairs[kLoads];
#pragma unroll
    for (int index = 0; index < kLoads; ++index) {
      const int y = rows[row(index)];
      const uint32_t low_sample = __ldg(sample_below<Sample>(low, y, input.stride));
      const uint32_t high_sample = __ldg(sample_below<Sample>(high, y, input.stride));
      pairs[index] = {low_sample + (high_sample << 16)};
    }
#pragma unroll
    for (int index = 0; index < kLoads; ++index) {
      const int target = first_row + index * kRowsAtOnce;
      if (index + 1 < kLoads || target < kHeight) tile[target][column] = pairs[index];
    }
  };
  if (job.sample_bytes == 1) {
    load(uint8_t{});
  } else {
    load(uint16_t{});
  }
}

template <int kHeight, int kPitch>
__device__ __forceinline__ void blacken_outside(const MedianChannel& channel, int left, int top,
                                                SamplePair (&tile)[kHeight][kPitch]) {
  const ComponentView& input = channel.input;
  if (left >= 0 && top >= 0 && left + kWarpSize + kPitch <= input.width && top + kHeight <= input.height)
    return;
  auto* samples = reinterpret_cast<uint16_t*>(tile);
#pragma unroll 1
  for (int index = static_cast<int>(threadIdx.x); index < 2 * kHeight * kPitch; index += kThreads) {
    const int x = left + index / 2 % kPitch + index % 2 * kWarpSize;
    const int y = top + index / 2 / kPitch;
    if (is_outside(x, input.width) || is_outside(y, input.height)) samples[index] = channel.black;
  }
  __syncthreads();
}

template <class Sample>
__device__ __forceinline__ void store_columns(const ComponentView output, int x, int y,
                                              const network::Run<SamplePair, kRowsPerThread>& medians) {
  uint8_t* low = output.at(x, y);
  uint8_t* high = low + kWarpSize * output.step;
  const int low_rows = x < output.width ? output.height - y : 0;
  const int high_rows = x + kWarpSize < output.width ? output.height - y : 0;
#pragma unroll
  for (int row = 0; row < kRowsPerThread; ++row) {
    if (row < low_rows)
      *sample_below<Sample>(low, row, output.stride) = static_cast<Sample>(medians.items[row].bits);
    if (row < high_rows)
      *sample_below<Sample>(high, row, output.stride) = static_cast<Sample>(medians.items[row].bits >> 16);
  }
}

template <int kRadiusX, int kRadiusY>
__global__ void __launch_bounds__(kThreads) median_network_kernel(const __grid_constant__ MedianJob job) {
  constexpr int kWidth = 2 * kRadiusX + 1;
  constexpr int kTileRows = kTileHeight + 2 * kRadiusY;
  __shared__ SamplePair tile[kTileRows][kWarpSize + 2 * kRadiusX];
  __shared__ int source_rows[kTileRows];

  // Interleaved channels run side by side, so that their bytes meet in the cache.
  const MedianChannel& channel = job.channels[blockIdx.x];
  const int left = static_cast<int>(blockIdx.y) * kTileWidth;
  const int top = static_cast<int>(blockIdx.z) * kTileHeight;
  if (left >= channel.input.width || top >= channel.input.height) return;
  if (threadIdx.x < kTileRows) {
    source_rows[threadIdx.x] =
        readable_position(top - kRadiusY + static_cast<int>(threadIdx.x), channel.input.height, job.border);
  }
  __syncthreads();
  load_tile(job, channel.input, left - kRadiusX, source_rows, tile);
  __syncthreads();
  if (job.border == Border::Zero) blacken_outside(channel, left - kRadiusX, top - kRadiusY, tile);

  const int column = static_cast<int>(threadIdx.x % kWarpSize);
  const int first_row = static_cast<int>(threadIdx.x / kWarpSize) * kRowsPerThread;
  if (top + first_row >= channel.input.height) return;
  network::Run<SamplePair, kWidth> rows[kRowsPerThread + 2 * kRadiusY];
#pragma unroll
  for (int row = 0; row < kRowsPerThread + 2 * kRadiusY; ++row) {
#pragma unroll
    for (int index = 0; index < kWidth; ++index)
      rows[row].items[index] = tile[first_row + row][column + index];
    rows[row] = network::sort(rows[row]);
  }
  const auto medians = network::column_medians<kRadiusY, kRowsPerThread>(rows);
  if (job.sample_bytes == 1) {
    store_columns<uint8_t>(channel.output, left + column, top + first_row, medians);
  } else {
    store_columns<uint16_t>(channel.output, left + column, top + first_row, medians);
  }
}

constexpr int kRadii = kMaxCudaNetworkRadius + 1;

template <int... kShapes>
auto kernel_for(int shape, std::integer_sequence<int, kShapes...>) {
  return std::array{median_network_kernel<kShapes % kRadii, kShapes / kRadii>...}[shape];
}

}  // namespace

void launch_network_median(const MedianJob& job, Stream& stream) {
  const ComponentView& largest = job.channels[0].input;
  const dim3 grid(job.channel_count, divide_up(largest.width, kTileWidth),
                  divide_up(largest.height, kTileHeight));
  const int shape = job.radius_y * kRadii + job.radius_x;
  launch(stream, kernel_for(shape, std::make_integer_sequence<int, kRadii * kRadii>()), {grid, kThreads},
         job);
}

}  // namespace cudaimage
