// Windows up to 11x11 in any layout: a block unpacks a tile of one channel into shared memory, and each
// thread runs a selection network down two of its columns at once.
#include <algorithm>
#include <array>

#include "kernels/core/block.cuh"
#include "kernels/median/cuda/samples.cuh"
#include "kernels/median/job.hpp"
#include "kernels/median/network.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kRowsPerThread = 8;
constexpr int kTileWidth = 2 * kWarpSize;  // a pair holds samples that lie kWarpSize apart
constexpr int kTileHeight = kWarps * kRowsPerThread;

constexpr int kMostPitch = kWarpSize + 2 * kMaxCudaNetworkRadius;
constexpr int kMostLoads = divide_up(kTileHeight + 2 * kMaxCudaNetworkRadius, kThreads / kMostPitch);

// What a block's windows read, in shared memory. Its size is a constant once the stages are inlined.
struct Tile {
  int left, top;  // in the picture
  int pitch, rows;
  uint32_t* pairs;
  ptrdiff_t* row_offsets;  // in the picture
};

__device__ __forceinline__ void find_rows(const Tile& tile, const ComponentView& input, Border border) {
  const int row = static_cast<int>(threadIdx.x);
  if (row < tile.rows) {
    tile.row_offsets[row] = readable_position(tile.top + row, input.height, border) * input.stride;
  }
}

// Each thread keeps to one column of pairs, and has all its loads in flight at once.
template <class Sample>
__device__ __forceinline__ void load_pairs(const Tile& tile, const ComponentView& input, Border border) {
  const int rows_at_once = kThreads / tile.pitch;
  const int loads = divide_up(tile.rows, rows_at_once);
  const int column = static_cast<int>(threadIdx.x % tile.pitch);
  const int first_row = static_cast<int>(threadIdx.x / tile.pitch);
  if (first_row >= rows_at_once) return;
  const int last_row = first_row + (loads - 1) * rows_at_once;
  const uint8_t* low = input.at(readable_position(tile.left + column, input.width, border), 0);
  const uint8_t* high = input.at(readable_position(tile.left + column + kWarpSize, input.width, border), 0);
  uint32_t pairs[kMostLoads] = {};
#pragma unroll
  for (int load = 0; load < loads; ++load) {
    const int row = load + 1 < loads ? first_row + load * rows_at_once : min(last_row, tile.rows - 1);
    const uint32_t low_sample = __ldg(reinterpret_cast<const Sample*>(low + tile.row_offsets[row]));
    const uint32_t high_sample = __ldg(reinterpret_cast<const Sample*>(high + tile.row_offsets[row]));
    pairs[load] = low_sample + (high_sample << 16);
  }
#pragma unroll
  for (int load = 0; load < loads; ++load) {
    const int row = first_row + load * rows_at_once;
    if (load + 1 < loads || last_row < tile.rows) tile.pairs[row * tile.pitch + column] = pairs[load];
  }
}

__device__ __forceinline__ void blacken_outside(const Tile& tile, const MedianChannel& channel) {
  const ComponentView& input = channel.input;
  const bool inside = tile.left >= 0 && tile.left + kWarpSize + tile.pitch <= input.width && tile.top >= 0 &&
                      tile.top + tile.rows <= input.height;
  if (inside) return;
  auto* samples = reinterpret_cast<uint16_t*>(tile.pairs);
#pragma unroll 1
  for (int index = static_cast<int>(threadIdx.x); index < 2 * tile.rows * tile.pitch; index += kThreads) {
    const int x = tile.left + index / 2 % tile.pitch + index % 2 * kWarpSize;
    const int y = tile.top + index / 2 / tile.pitch;
    if (is_outside(x, input.width) || is_outside(y, input.height)) samples[index] = channel.black;
  }
  __syncthreads();
}

__device__ __forceinline__ void load_tile(const Tile& tile, const MedianJob& job,
                                          const MedianChannel& channel) {
  find_rows(tile, channel.input, job.border);
  __syncthreads();
  if (job.sample_bytes == 1) {
    load_pairs<uint8_t>(tile, channel.input, job.border);
  } else {
    load_pairs<uint16_t>(tile, channel.input, job.border);
  }
  __syncthreads();
  if (job.border == Border::Zero) blacken_outside(tile, channel);
}

// The medians of a thread's windows, the first of which is centred on `centre`.
template <class Lanes, int kRadiusX, int kRadiusY, class Unpack>
__device__ __forceinline__ auto run_network(const uint32_t* centre, int pitch, Unpack unpack) {
  constexpr int kWidth = 2 * kRadiusX + 1;
  network::Run<Lanes, kWidth> rows[kRowsPerThread + 2 * kRadiusY];
#pragma unroll
  for (int row = 0; row < kRowsPerThread + 2 * kRadiusY; ++row) {
    Lanes unsorted[kWidth];
#pragma unroll
    for (int index = 0; index < kWidth; ++index) {
      unsorted[index] = {unpack(centre + (row - kRadiusY) * pitch + index - kRadiusX)};
    }
    rows[row] = network::sorted<kWidth>(unsorted);
  }
  return network::column_medians<kRadiusY, kRowsPerThread>(rows);
}

template <int kRadiusX, int kRadiusY>
__device__ __forceinline__ void select_medians(const uint32_t* centre, int pitch, uint32_t* medians) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  constexpr int kLargestBalancedWindow = 63;  // beyond it, the extra registers cost about what it gains
  using Pair = SamplePair<(2 * kRadiusX + 1) * (2 * kRadiusY + 1) <= kLargestBalancedWindow>;
  const auto pairs =
      run_network<Pair, kRadiusX, kRadiusY>(centre, pitch, [](const uint32_t* pair) { return *pair; });
#pragma unroll
  for (int row = 0; row < kRowsPerThread; ++row) medians[row] = pairs.items[row].bits;
#else
  // Older GPUs take several instructions to compare a pair, so they take the halves in turn.
#pragma unroll 1
  for (int half = 0; half < 2; ++half) {
    const auto samples = run_network<SingleSample, kRadiusX, kRadiusY>(
        centre, pitch,
        [half](const uint32_t* pair) { return reinterpret_cast<const uint16_t*>(pair)[half]; });
#pragma unroll
    for (int row = 0; row < kRowsPerThread; ++row)
      medians[row] = medians[row] >> 16 | samples.items[row].value << 16;
  }
#endif
}

// Picks the network for a window whose longer radius is kRadius, and whose other one is at most kOther.
template <int kRadius, int kOther>
__device__ __forceinline__ void select_by_shape(const MedianJob& job, const uint32_t* centre, int pitch,
                                                uint32_t* medians) {
  if constexpr (kOther > 0) {
    if (min(job.radius_x, job.radius_y) < kOther)
      return select_by_shape<kRadius, kOther - 1>(job, centre, pitch, medians);
  }
  if constexpr (kOther < kRadius) {
    if (job.radius_x < job.radius_y) return select_medians<kOther, kRadius>(centre, pitch, medians);
  }
  select_medians<kRadius, kOther>(centre, pitch, medians);
}

template <class Sample>
__device__ __forceinline__ void store_columns(const ComponentView output, int x, int y,
                                              const uint32_t* medians) {
  const auto store = [&](int half, int rows) {
    uint8_t* target = output.at(x + half * kWarpSize, y);
#pragma unroll
    for (int row = 0; row < kRowsPerThread; ++row, target += output.stride) {
      if (row < rows) *reinterpret_cast<Sample*>(target) = static_cast<Sample>(medians[row] >> 16 * half);
    }
  };
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    if (x + half * kWarpSize >= output.width) return;
    if (y + kRowsPerThread <= output.height) {
      store(half, kRowsPerThread);  // compiles to stores without tests
    } else {
      store(half, output.height - y);
    }
  }
}

// Oblong windows share the kernel of the square around them, which keeps the build short.
template <int kRadius>
struct MedianNetwork : Stage<kThreads> {
  __device__ static void run(GridLayer layer, const MedianJob& job) {
    constexpr int kPitch = kWarpSize + 2 * kRadius;
    constexpr int kTileRows = kTileHeight + 2 * kRadius;
    __shared__ uint32_t pairs[kTileRows * kPitch];
    __shared__ ptrdiff_t row_offsets[kTileRows];

    // Interleaved channels run side by side, so that their bytes meet in the cache.
    const MedianChannel& channel = job.channels[blockIdx.x];
    const int left = static_cast<int>(blockIdx.y) * kTileWidth;
    const int top = static_cast<int>(layer.index) * kTileHeight;
    if (left >= channel.input.width || top >= channel.input.height) return;
    load_tile({left - kRadius, top - kRadius, kPitch, kTileRows, pairs, row_offsets}, job, channel);

    const int column = static_cast<int>(threadIdx.x % kWarpSize);
    const int first_row = static_cast<int>(threadIdx.x / kWarpSize) * kRowsPerThread;
    if (top + first_row >= channel.input.height) return;
    uint32_t medians[kRowsPerThread] = {};
    select_by_shape<kRadius, kRadius>(job, &pairs[(first_row + kRadius) * kPitch + column + kRadius], kPitch,
                                      medians);
    if (job.sample_bytes == 1) {
      store_columns<uint8_t>(channel.output, left + column, top + first_row, medians);
    } else {
      store_columns<uint16_t>(channel.output, left + column, top + first_row, medians);
    }
  }
};

}  // namespace

void launch_network_median(const MedianJob& job, Stream& stream) {
  const ComponentView& largest = job.channels[0].input;
  const dim3 grid(job.channel_count, divide_up(largest.width, kTileWidth),
                  divide_up(largest.height, kTileHeight));
  const std::array<Kernel<MedianJob>, kMaxCudaNetworkRadius> kernels = {
      kernel_of<MedianNetwork<1>>(), kernel_of<MedianNetwork<2>>(), kernel_of<MedianNetwork<3>>(),
      kernel_of<MedianNetwork<4>>(), kernel_of<MedianNetwork<5>>()};
  launch(stream, kernels[std::max(job.radius_x, job.radius_y) - 1], {grid, kThreads}, job);
}

}  // namespace cudaimage
