// Turns the symbols of a lossless scan into samples: first their differences, then the predictions, in place.
#include "kernels/core/block.cuh"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/jpeg/decode/prediction.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kThreads = 256;
constexpr int kTileColumns = 64;

struct Prediction {
  int predictor;
  int first;  // of an interval, and the grey of rows without data
};

// Rows of MCUs. As in libjpeg, the one in which the data runs out is finished with zeros.
__device__ uint32_t rows_read(const ScanJob& job, uint32_t interval) {
  const uint32_t starts = job.intervals[interval].starts_found;
  return starts == 0 || !job.is_read(interval) ? 0 : (starts - 1) / (job.blocks_in_mcu * job.mcus_across) + 1;
}

struct ReadDifferences : Stage<kThreads> {
  __device__ static void run(const ScanJob& job) {
    const uint32_t row = blockIdx.x, column = blockIdx.y * kThreads + threadIdx.x;
    if (column >= job.mcus_across) return;
    const uint32_t interval_rows = job.mcus_in_interval / job.mcus_across, interval = row / interval_rows;
    const bool has_data = row % interval_rows < rows_read(job, interval);
    uint32_t unit = (row % interval_rows * job.mcus_across + column) * job.blocks_in_mcu;
    for (uint32_t component = 0; component < job.component_count; ++component) {
      const ComponentShape& shape = job.components[component];
      const ComponentView& plane = job.variables->planes[component];
      for (uint32_t y = 0, down = shape.blocks / shape.blocks_across; y < down; ++y) {
        uint16_t* samples = row_of(plane, static_cast<int>(row * down + y)) + column * shape.blocks_across;
        for (uint32_t x = 0; x < shape.blocks_across; ++x, ++unit) {
          samples[x] = 0;
          if (!has_data) continue;
          const auto [symbol, window] = job.lone_symbol(interval, unit, shape.pair);
          if (symbol.invalid()) job.findings->add(Finding::InvalidCode);
          samples[x] = lossless_difference(symbol, window);
        }
      }
    }
  }
};

// The rows of the component that blockIdx.y names.
struct ComponentRows {
  const ScanJob& job;
  ComponentView plane = job.variables->planes[blockIdx.y];
  uint32_t in_mcu = job.components[blockIdx.y].blocks / job.components[blockIdx.y].blocks_across;
  uint32_t in_interval = job.mcus_in_interval / job.mcus_across * in_mcu;

  // A row without data has no differences, so as a first row it becomes grey.
  __device__ bool is_first(uint32_t y) const {
    return y % in_interval == 0 || y % in_interval >= rows_read(job, y / in_interval) * in_mcu;
  }
};

// Predictor 1 makes each row a prefix sum, once its first sample is known. Those are one down each interval.
struct SumFirstColumn : Stage<kThreads> {
  __device__ static void run(const ScanJob& job, Prediction prediction) {
    __shared__ uint32_t warp_totals[kThreads / kWarpSize];
    const ComponentRows rows{job};
    const uint32_t top = blockIdx.x * rows.in_interval,
                   end = min(top + rows.in_interval, uint32_t(rows.plane.height));
    for (uint32_t y = top + threadIdx.x, carried = prediction.first; y - threadIdx.x < end; y += blockDim.x) {
      const uint32_t own = y < end ? *row_of(rows.plane, static_cast<int>(y)) : 0;
      const BlockSum<uint32_t> sum = block_sum(own, warp_totals);
      if (y < end)
        *row_of(rows.plane, static_cast<int>(y)) =
            (rows.is_first(y) ? prediction.first : carried + sum.before) + own;
      carried += sum.total;
      __syncthreads();
    }
  }
};

// A warp for each row, and eight samples for each lane at a time. Planes are padded to whole vectors.
struct SumRows : Stage<kThreads> {
  __device__ static void run(const ScanJob& job) {
    const ComponentView plane = job.variables->planes[blockIdx.y];
    const auto y = static_cast<int>((blockIdx.x * kThreads + threadIdx.x) / kWarpSize);
    if (y >= plane.height) return;
    auto* row = reinterpret_cast<uint4*>(row_of(plane, y));
    const uint32_t lane = threadIdx.x % kWarpSize, vectors = divide_up(plane.width, 8);
    for (uint32_t index = lane, carried = 0; index - lane < vectors; index += kWarpSize) {
      auto samples = std::bit_cast<std::array<uint16_t, 8>>(index < vectors ? row[index] : uint4{});
#pragma unroll
      for (int x = 1; x < 8; ++x) samples[x] += samples[x - 1];
      const uint32_t own = samples[7], through = carried + warp_inclusive_sum(own);
#pragma unroll
      for (uint16_t& sample : samples) sample += through - own;
      if (index < vectors) row[index] = std::bit_cast<uint4>(samples);
      carried = __shfl_sync(kWholeWarp, through, kWarpSize - 1);
    }
  }
};

// Any predictor, as a wavefront. A warp takes 32 rows, tile by tile, and each lane runs a column behind the
// one above. It starts a tile when the warp above has finished its own.
template <int kPredictor>
struct PredictInBands : Stage<kWarpSize> {
  __device__ static void run(const ScanJob& job, Prediction prediction) {
    // The first row is the one above the band. The odd pitch in words spreads the lanes over the banks.
    __shared__ uint32_t tile[kWarpSize + 1][kTileColumns / 2 + 1];
    const ComponentRows rows{job};
    const int lane = static_cast<int>(threadIdx.x);
    // Bands wait for earlier ones, so they are numbered in the order in which they start.
    uint32_t* counters = job.strip_states + blockIdx.y * job.strip_count;
    const auto band = static_cast<int>(__shfl_sync(kWholeWarp, lane == 0 ? atomicAdd(counters, 1U) : 0, 0));
    const int top = band * kWarpSize, height = min(rows.plane.height - top, kWarpSize);
    if (height <= 0) return;
    volatile uint32_t* columns_done = counters + 1;
    const bool is_first = lane >= height || rows.is_first(top + lane);
    const bool looks_up = __shfl_sync(kWholeWarp, !is_first, 0);
    const auto word_at = [&](int row, int left) {
      return reinterpret_cast<uint32_t*>(row_of(rows.plane, top + row) + left) + lane;
    };

    int own = prediction.first, above_left = 0;
    for (int left = 0; left < rows.plane.width; left += kTileColumns) {
      const int width = min(rows.plane.width - left, kTileColumns);
      const bool has_word = 2 * lane < width;
      uint32_t words[kWarpSize];
#pragma unroll
      for (int row = 0; row < kWarpSize; ++row)
        words[row] = has_word && row < height ? *word_at(row, left) : 0;
      while (looks_up && columns_done[band - 1] <= uint32_t(left)) __nanosleep(20);
      __threadfence();
      tile[0][lane] = looks_up && has_word ? __ldcg(word_at(-1, left)) : 0;
#pragma unroll
      for (int row = 0; row < kWarpSize; ++row) tile[row + 1][lane] = words[row];
      __syncwarp();

      auto* samples = reinterpret_cast<uint16_t*>(tile[lane + 1]);
      const auto* top_row = reinterpret_cast<const uint16_t*>(tile[0]);
#pragma unroll 4
      for (int step = 0; step < width + kWarpSize - 1; ++step) {
        const int x = clamp(step - lane, 0, width - 1);
        const int difference = samples[x], from_top = top_row[x];
        const int from_lane = __shfl_up_sync(kWholeWarp, own, 1);
        if (x != step - lane) continue;
        const int above = lane == 0 ? from_top : from_lane;
        const int predicted =
            is_first ? own : (left + x == 0 ? above : predict(kPredictor, own, above, above_left));
        own = samples[x] = static_cast<uint16_t>(predicted + difference);
        above_left = above;
      }
      __syncwarp();
#pragma unroll 8
      for (int row = height - 1; row >= 0; --row) {
        if (has_word) *word_at(row, left) = tile[row + 1][lane];
      }
      __threadfence();
      __syncwarp();
      if (lane == 0) columns_done[band] = left + width;
    }
  }
};

}  // namespace

void launch_lossless_samples(Stream& stream, const ScanJob& job, const Scan& scan, const Frame& frame) {
  const Prediction prediction{scan.predictor, first_prediction(frame.precision, scan.band.low_bit)};
  const uint32_t mcu_rows = job.mcu_count / job.mcus_across;
  launch(stream, kernel_of<ReadDifferences>(),
         {dim3(mcu_rows, divide_up(job.mcus_across, kThreads)), kThreads}, job);
  if (scan.predictor == 1) {
    const unsigned threads = job.mcus_in_interval / job.mcus_across > kWarpSize ? kThreads : kWarpSize;
    launch(stream, kernel_of<SumFirstColumn>(), {dim3(job.interval_count(), job.component_count), threads},
           job, prediction);
    return launch(stream, kernel_of<SumRows>(),
                  {dim3(divide_up(frame.height * kWarpSize, int{kThreads}), job.component_count), kThreads},
                  job);
  }
  const std::array kernels = {kernel_of<PredictInBands<2>>(), kernel_of<PredictInBands<3>>(),
                              kernel_of<PredictInBands<4>>(), kernel_of<PredictInBands<5>>(),
                              kernel_of<PredictInBands<6>>(), kernel_of<PredictInBands<7>>()};
  launch(stream, kernels[scan.predictor - 2],
         {dim3(divide_up(frame.height, kWarpSize), job.component_count), kWarpSize}, job, prediction);
}

}  // namespace cudaimage::jpeg
