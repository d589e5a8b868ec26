#include "kernels/runtime/kernel.cuh"
#include "kernels/tensor/resample.hpp"

namespace cudaimage::tensor {
namespace {

constexpr int kThreads = 256;

struct MakeTables : Stage<kThreads, 1> {
  __device__ static void run(const SecondPass& pass) {
    const auto index = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
    const Taps& taps = blockIdx.y == 0 ? pass.across : pass.down;
    if (index < taps.axis.target_length) taps.make(index);
    for (int channel = 0; blockIdx.y == 0 && index < kSampleValues && channel < pass.settings.channels();
         ++channel)
      pass.make_value(channel * kSampleValues + index);
  }
};

// A thread has one column of a few rows. The source passes through shared memory a stretch at a time, so any
// ratio fits.
struct NarrowRows : Stage<kThreads, 3> {
  static constexpr int kRows = 8, kStretch = 512, kRuns = kStretch / color::kRunPixels;

  __device__ static void run(const FirstPass& pass) {
    alignas(16) __shared__ uint32_t pixels[kRows][kStretch];
    const Taps taps = pass.taps;
    const Intermediate output = pass.output;
    const int first = static_cast<int>(blockIdx.y) * kThreads, x = first + static_cast<int>(threadIdx.x);
    const int top = output.rows.first + static_cast<int>(blockIdx.x) * kRows,
              rows = min(kRows, output.rows.end() - top);
    const Window own = x < output.columns.count ? taps.windows[x] : Window{0, 0};
    const int right = taps.windows[min(first + kThreads, output.columns.count) - 1].end();
    PixelSum sums[kRows];
    for (int left = taps.windows[first].first / color::kRunPixels * color::kRunPixels; left < right;
         left += kStretch) {
      __syncthreads();
      const int runs = min(kRuns, divide_up(right - left, color::kRunPixels));
#pragma unroll 1
      for (int index = static_cast<int>(threadIdx.x); index < runs * rows; index += kThreads) {
        const int row = index / runs, column = index % runs * color::kRunPixels;
        pass.read_run(left + column, top + row, &pixels[row][column]);
      }
      __syncthreads();
#pragma unroll 1
      for (int source = max(own.first, left); source < min(own.end(), left + kStretch); ++source) {
        const int32_t weight = taps.weight(x, source - own.first);
#pragma unroll
        for (int row = 0; row < kRows; ++row)
          sums[row].add(pixels[min(row, rows - 1)][source - left], weight);
      }
    }
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      if (x < output.columns.count && row < rows) output.at(x, top + row) = sums[row].pixel();
    }
  }
};

struct ShortenColumns : Stage<kThreads, 1> {
  static constexpr int kRows = kThreads / kWarpSize, kColumns = kWarpSize * color::kRunPixels;

  __device__ static void run(const FirstPass& pass) {
    const auto x = static_cast<int>(blockIdx.x * kColumns + threadIdx.x * color::kRunPixels);
    const auto y = static_cast<int>(blockIdx.y * kRows + threadIdx.y);
    const Intermediate& output = pass.output;
    if (x < output.columns.count && y < output.rows.count) pass.shorten_run(output.columns.first + x, y);
  }
};

struct WriteSlot : Stage<kThreads, 1> {
  static constexpr int kWarps = kThreads / kWarpSize, kRows = 4 * kWarps;

  __device__ static void run(const SecondPass& pass) {
    const auto x = static_cast<int>(blockIdx.x * kWarpSize + threadIdx.x);
    const int top = static_cast<int>(blockIdx.y) * kRows, bottom = min(top + kRows, pass.settings.height);
    if (x >= pass.settings.width) return;
#pragma unroll 1
    for (int y = top + static_cast<int>(threadIdx.y); y < bottom; y += kWarps) pass.write(x, y);
  }
};

}  // namespace

void launch_resampling(Stream& stream, const Resampling& resampling) {
  const SecondPass& second = resampling.second;
  const Settings& settings = second.settings;
  launch(stream, kernel_of<MakeTables>(),
         {dim3(divide_up(std::max(settings.width, settings.height), kThreads), 2), kThreads}, second);
  const int columns = second.input.columns.count, rows = second.input.rows.count;
  if (second.height_first) {
    launch(stream, kernel_of<ShortenColumns>(),
           {dim3(divide_up(columns, ShortenColumns::kColumns), divide_up(rows, ShortenColumns::kRows)),
            dim3(kWarpSize, ShortenColumns::kRows)},
           resampling.first);
  } else {
    launch(stream, kernel_of<NarrowRows>(),
           {dim3(divide_up(rows, NarrowRows::kRows), divide_up(columns, kThreads)), kThreads},
           resampling.first);
  }
  launch(stream, kernel_of<WriteSlot>(),
         {dim3(divide_up(settings.width, kWarpSize), divide_up(settings.height, WriteSlot::kRows)),
          dim3(kWarpSize, WriteSlot::kWarps)},
         second);
}

}  // namespace cudaimage::tensor
