// Exact weighted sums in one launch: each warp sums the columns of one target row into shared memory, then
// each thread sums along all those rows, so that it reads its weights once.
#include "kernels/downscale/column_sums.cuh"
#include "kernels/downscale/tables.hpp"

namespace cudaimage::scaling {
namespace {

constexpr int kTileRows = 4;
constexpr int kThreads = kTileRows * kWarpSize;
constexpr int kTileSourceBytes = kWarpSize * kChunkBytes;
constexpr int kMaxTileTargets = 4 * kThreads;
// With larger windows, tiles overlap too much or there are too few of them.
constexpr int kMaxWindowBytes = kTileSourceBytes / 2;
constexpr int kMaxWindowRows = 96;

// In samples along a row.
struct alignas(16) Tile {
  int first_target, end_target;
  int first_source, end_source;
};

template <class Sample, class Sum>
struct TiledJob {
  PlanePair planes;
  TapsView columns, rows;
  const Tile* tiles;
  unsigned tile_count;
  Rounding<Sample, Sum> rounding;
};

// A row of column sums in shared memory. A gap after each lane's sums keeps their stores on separate banks.
template <class Sample>
struct alignas(16) SumRow {
  static constexpr unsigned kPerLane = kChunkBytes / sizeof(Sample);
  static constexpr unsigned kGap = 4;

  int32_t sums[kWarpSize * (kPerLane + kGap)];

  __device__ int32_t& operator[](unsigned column) { return sums[column + column / kPerLane * kGap]; }
};

template <bool kAligned, class Sample, class Sum>
__device__ __forceinline__ void sum_down(const TiledJob<Sample, Sum>& job, const Tile& tile, int row,
                                         SumRow<Sample>& shared) {
  using Sums = ColumnSums<Sample, Sum>;
  const Window window = job.rows.windows[min(row, job.rows.length - 1)];
  const int column = static_cast<int>(threadIdx.x % kWarpSize) * Sums::kColumns;
  const int remaining = (tile.end_source - tile.first_source - column) * static_cast<int>(sizeof(Sample));
  if (remaining <= 0) return;
  const Plane& source = job.planes.source;
  uint8_t* chunk = source.data + window.first * source.stride + (tile.first_source + column) * sizeof(Sample);
  Sums down;
  down.template add_rows<kAligned>({chunk, source.stride}, remaining, job.rows, row, 0,
                                   row < job.rows.length ? window.count : 0);
  auto* kept = reinterpret_cast<int4*>(&shared[column]);
#pragma unroll
  for (int quad = 0; quad < Sums::kColumns / 4; ++quad) {
    const auto sum = [&](int index) { return job.rounding.column(down.sums[4 * quad + index]); };
    kept[quad] = {sum(0), sum(1), sum(2), sum(3)};
  }
}

template <class Sample, class Sum>
__device__ __forceinline__ void sum_across(const TiledJob<Sample, Sum>& job, const Tile& tile, int first_row,
                                           int target, SumRow<Sample>* shared) {
  const Window window = job.columns.windows[target];
  Sum sums[kTileRows] = {};
#pragma unroll 2
  for (int tap = 0; tap < window.count; ++tap) {
    const int32_t weight = job.columns.weight(target, tap);
    const int column = window.first - tile.first_source + tap * window.step;
#pragma unroll
    for (int row = 0; row < kTileRows; ++row) sums[row] += weighted<Sum>(shared[row][column], weight);
  }
  const Plane& plane = job.planes.target;
#pragma unroll
  for (int row = 0; row < kTileRows; ++row) {
    if (first_row + row >= job.rows.length) break;
    reinterpret_cast<Sample*>(plane.data + (first_row + row) * plane.stride)[target] =
        job.rounding.sample(sums[row]);
  }
}

template <class Sample, class Sum, bool kAligned>
__global__ void __launch_bounds__(kThreads)
    tiled_sum_kernel(const __grid_constant__ PlaneJobs<TiledJob<Sample, Sum>> jobs) {
  __shared__ SumRow<Sample> shared[kTileRows];
  const TiledJob<Sample, Sum>& job = jobs.job();
  const Tile tile = job.tiles[jobs.block() % job.tile_count];
  const int first_row = static_cast<int>(jobs.block() / job.tile_count) * kTileRows;
  const int thread = static_cast<int>(threadIdx.x);
  sum_down<kAligned>(job, tile, first_row + thread / kWarpSize, shared[thread / kWarpSize]);
  __syncthreads();
  for (int target = tile.first_target + thread; target < tile.end_target; target += kThreads) {
    sum_across(job, tile, first_row, target, shared);
  }
}

// Each tile takes as many targets as one load of a warp reaches.
std::vector<Tile> cut_tiles(const Taps& columns, int sample_bytes) {
  const int chunk = kChunkBytes / sample_bytes;
  std::vector<Tile> tiles;
  for (int target = 0; target < columns.length(); ++target) {
    const Window& window = columns.windows[target];
    const Tile alone{target, target + 1, window.first / chunk * chunk, window.end()};
    const Tile last = tiles.empty() ? alone : tiles.back();
    const Tile grown{last.first_target, alone.end_target, std::min(last.first_source, alone.first_source),
                     std::max(last.end_source, alone.end_source)};
    const bool fits = (grown.end_source - grown.first_source) * sample_bytes <= kTileSourceBytes &&
                      grown.end_target - grown.first_target <= kMaxTileTargets;
    if (fits && !tiles.empty()) {
      tiles.back() = grown;
    } else {
      tiles.push_back(alone);
    }
  }
  return tiles;
}

bool fits_tiles(const PlanePlan& plane, int sample_bytes) {
  const auto narrow = [&](const Window& window) {
    return (window.end() - window.first) * sample_bytes <= kMaxWindowBytes;
  };
  const auto low = [](const Window& window) { return window.count <= kMaxWindowRows; };
  return std::ranges::all_of(plane.columns.windows, narrow) && std::ranges::all_of(plane.rows.windows, low);
}

template <class Sample, class Sum>
class TiledSumScaler final : public Scaler {
 public:
  TiledSumScaler(const Plan& plan, Scratch& scratch, Stream& stream) {
    TableUpload tables;
    for (const PlanePlan& plane : plan.planes) {
      const std::vector<Tile> tiles = cut_tiles(plane.columns, sizeof(Sample));
      auto& job = jobs_.add({}, static_cast<int>(tiles.size()) * divide_up(plane.rows.length(), kTileRows));
      job.tile_count = tiles.size();
      job.rounding = Rounding<Sample, Sum>(plane);
      tables.add(tiles, job.tiles);
      tables.add(plane.columns, job.columns);
      tables.add(plane.rows, job.rows);
    }
    tables.upload(scratch.tables, stream);
  }

  void run(const Frame& frame, Stream& stream) override {
    for (int plane = 0; plane < jobs_.count; ++plane) jobs_.jobs[plane].planes = frame[plane];
    launch(
        stream,
        sources_aligned(frame) ? tiled_sum_kernel<Sample, Sum, true> : tiled_sum_kernel<Sample, Sum, false>,
        {jobs_.blocks, kThreads}, jobs_);
  }

 private:
  PlaneJobs<TiledJob<Sample, Sum>> jobs_;
};

}  // namespace

std::unique_ptr<Scaler> make_tiled_sum_scaler(const Plan& plan, Scratch& scratch, Stream& stream) {
  for (const PlanePlan& plane : plan.planes) {
    if (!fits_tiles(plane, plan.sample_bytes)) return nullptr;
  }
  return with_sum_types(plan, [&](auto sample, auto sum) -> std::unique_ptr<Scaler> {
    return std::make_unique<TiledSumScaler<decltype(sample), decltype(sum)>>(plan, scratch, stream);
  });
}

}  // namespace cudaimage::scaling
