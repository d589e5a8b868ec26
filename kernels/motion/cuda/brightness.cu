// A thread block takes a few cells side by side. Its threads sum the columns of pixels, so they read whole
// rows together.
#include "kernels/motion/brightness.hpp"

#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/core/arguments.hpp"
#include "kernels/motion/cells.hpp"
#include "kernels/runtime/kernel.cuh"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::motion {
namespace {

constexpr int kThreads = 384;
constexpr int kCellsInBlock = 16;

struct Job {
  ComponentView parts[3];  // luma alone, or red, green and blue
  int part_count;
  Depth depth;
  int black, white;
  Grid grid;
  uint16_t* means;

  // Green counts twice. The weights add up to 4.
  CUDAIMAGE_HOST_DEVICE unsigned weight(int part) const { return part_count == 1 ? 4 : 1 + part % 2; }

  CUDAIMAGE_HOST_DEVICE void write_mean(int column, int row, uint64_t sum) const {
    constexpr int64_t kWhite = int64_t{255} * kBrightnessUnit;
    const int64_t weights = int64_t{4} * (grid.left_of(column + 1) - grid.left_of(column)) *
                            (grid.top_of(row + 1) - grid.top_of(row));
    const int64_t mean = (static_cast<int64_t>(sum) - black * weights) * kWhite / (weights * (white - black));
    means[row * grid.columns + column] =
        static_cast<uint16_t>(mean < 0 ? 0 : (mean > kWhite ? kWhite : mean));
  }
};

Job job_for(const ImageView& image, const Grid& grid, uint16_t* means) {
  check_layout("picture to watch", image, kFilterFormats);
  const FormatInfo& info = image.info();
  const int black = image.black(0) >> info.depth.shift,
            white = black > 0 ? 235 << (info.depth.bits - 8) : info.depth.white();
  Job job{{}, info.model == ColorModel::Rgb ? 3 : 1, info.depth, black, white, grid, means};
  for (int part = 0; part < job.part_count; ++part) job.parts[part] = image.component(part);
  return job;
}

struct BrightnessStage : Stage<kThreads> {
  __device__ static void run(const Job& job) {
    __shared__ unsigned long long sums[kCellsInBlock];
    const Grid& grid = job.grid;
    const int thread = static_cast<int>(threadIdx.x), row = static_cast<int>(blockIdx.y);
    const int first = static_cast<int>(blockIdx.x) * kCellsInBlock;
    const int top = grid.top_of(row), bottom = grid.top_of(row + 1);
    if (thread < kCellsInBlock) sums[thread] = 0;
    __syncthreads();
    for (int x = grid.left_of(first) + thread; x < grid.left_of(first + kCellsInBlock); x += kThreads) {
      unsigned long long sum = 0;
      for (int part = 0; part < job.part_count; ++part) {
        const ComponentView view = job.parts[part];
        unsigned column = 0;
#pragma unroll 8
        for (int y = top; y < bottom; ++y) column += job.depth.load(view.at(x, y));
        sum += uint64_t{column} * job.weight(part);
      }
      atomicAdd(&sums[clamp(x / grid.side, 0, grid.columns - 1) - first], sum);
    }
    __syncthreads();
    if (thread < kCellsInBlock && first + thread < grid.columns)
      job.write_mean(first + thread, row, sums[thread]);
  }
};

}  // namespace

// A part covers a few cells, so that noise in one is not taken for it.
Grid Grid::fitting(int width, int height, double smallest_part) {
  constexpr double kCellsInPart = 3.6, kFewestCells = 3600, kMostCells = 57600;
  constexpr int kShortestSide = 4, kLongestSide = 4096;  // the longest keeps a column's sum within 32 bits
  const double cells =
      kCellsInPart / std::clamp(smallest_part, kCellsInPart / kMostCells, kCellsInPart / kFewestCells);
  const int side = std::clamp(static_cast<int>(std::lround(std::sqrt(1.0 * width * height / cells))),
                              kShortestSide, kLongestSide);
  const auto count = [side](int pixels) { return std::max((pixels + side / 2) / side, 1); };
  return {width, height, side, count(width), count(height)};
}

void measure_brightness(const ImageView& image, const Grid& grid, uint16_t* means, Stream& stream) {
  if (!stream.on_gpu()) return measure_brightness(image, grid, means);
  launch(stream, kernel_of<BrightnessStage>(),
         {dim3(divide_up(grid.columns, kCellsInBlock), grid.rows), kThreads}, job_for(image, grid, means));
}

void measure_brightness(const ImageView& image, const Grid& grid, uint16_t* means) {
  constexpr int kPixelsWorthAThread = 1 << 21;
  const Job job = job_for(image, grid, means);
  parallel_for(grid.rows, divide_up(kPixelsWorthAThread / grid.side, grid.width), [&](int begin, int end) {
    std::vector<unsigned> columns;
    for (int row = begin; row < end; ++row) {
      columns.assign(grid.width, 0);
      for (int y = grid.top_of(row); y < grid.top_of(row + 1); ++y) {
        for (int part = 0; part < job.part_count; ++part)
          add_row(job.parts[part], job.depth, y, job.weight(part), columns.data());
      }
      for (int column = 0; column < grid.columns; ++column) {
        job.write_mean(column, row,
                       std::accumulate(columns.begin() + grid.left_of(column),
                                       columns.begin() + grid.left_of(column + 1), uint64_t{0}));
      }
    }
  });
}

}  // namespace cudaimage::motion
