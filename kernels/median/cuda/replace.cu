// A thread copies a short column of one channel, and then goes back to the few samples that stand out in it.
#include "kernels/core/block.cuh"
#include "kernels/median/replace.hpp"
#include "kernels/runtime/launch.hpp"

namespace cudaimage {
namespace {

constexpr int kThreads = 128;
constexpr int kRows = 16;

template <class Sample>
__global__ void __launch_bounds__(kThreads) median_replace_kernel(const __grid_constant__ ReplaceJob job) {
  const MedianChannel& channel = job.median.channels[blockIdx.z];
  const ComponentView input = channel.input, output = channel.output;
  const int x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x),
            top = static_cast<int>(blockIdx.y) * kRows;
  if (x >= input.width || top >= input.height) return;

  const uint8_t* from = input.at(x, 0);
  const auto read = [&](int y) -> int {
    return __ldg(reinterpret_cast<const Sample*>(from + y * input.stride));
  };
  const int last = input.height - 1;
  int column[kRows + 2];
#pragma unroll
  for (int row = 0; row < kRows + 2; ++row) {
    const int y = top + row - 1;
    column[row] = read(clamp(y < 0 ? 1 : (y > last ? last - 1 : y), 0, last));
  }

  uint8_t* to = output.at(x, top);
  const auto target = [&](int row) -> Sample& {
    return *reinterpret_cast<Sample*>(to + row * output.stride);
  };
  const int rows = min(kRows, input.height - top);
  if (job.replace == Replace::Outliers) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const int value = column[row + 1];
      column[row] = row < rows && abs(value - target(row)) <= job.threshold ? value : -1;
    }
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      if (column[row] >= 0) target(row) = static_cast<Sample>(column[row]);
    }
    return;
  }

  unsigned doubtful = 0;
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    if (row >= rows) break;
    if (last == 0 || job.may_replace(column[row + 1], column[row], column[row + 2])) {
      doubtful |= 1U << row;
    } else {
      target(row) = static_cast<Sample>(column[row + 1]);
    }
  }
  for (; doubtful != 0; doubtful &= doubtful - 1) {
    const int row = __ffs(doubtful) - 1;
    target(row) = static_cast<Sample>(job.result<Sample>(channel, x, top + row, read(top + row)));
  }
}

}  // namespace

void launch_replace(const ReplaceJob& job, Stream& stream) {
  const ComponentView& largest = job.median.channels[0].input;
  const dim3 grid(divide_up(largest.width, kThreads), divide_up(largest.height, kRows),
                  job.median.channel_count);
  launch(stream,
         job.median.sample_bytes == 1 ? median_replace_kernel<uint8_t> : median_replace_kernel<uint16_t>,
         {grid, kThreads}, job);
}

}  // namespace cudaimage
