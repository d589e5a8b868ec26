// Exact weighted sums in one launch: each warp sums the columns of one target row into shared memory, then
// each thread sums along all those rows, so that it reads its weights once.
#include <map>

#include "kernels/downscale/cuda/column_sums.cuh"
#include "kernels/downscale/cuda/tables.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::scaling {
namespace {

constexpr int kTileRows = 4;
constexpr int kThreads = kTileRows * kWarpSize;
constexpr int kTileSourceBytes = kWarpSize * kChunkBytes;
constexpr int kShortBatch = kTapBatch / 2;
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
  Rounding<Sample, Sum> rounding;
  bool short_windows;  // along the row, none is above kShortBatch
};

// A row of column sums in shared memory. A gap after each lane's sums keeps their stores on separate banks.
template <class Sample>
struct alignas(16) SumRow {
  static constexpr unsigned kPerLane = kChunkBytes / sizeof(Sample);
  static constexpr unsigned kGap = 4;

  int32_t sums[kWarpSize * (kPerLane + kGap)];

  __device__ int32_t& operator[](unsigned column) { return sums[column + column / kPerLane * kGap]; }
};

// Lanes and warps past the end repeat the last chunk and row: a branch would delay the loads.
template <class Sample, class Sum>
__device__ __forceinline__ void sum_down(const TiledJob<Sample, Sum>& job, const Tile& tile, int row,
                                         bool aligned, SumRow<Sample>& shared) {
  using Sums = ColumnSums<Sample, Sum>;
  const Window window = job.rows.windows[row];
  const int column = static_cast<int>(threadIdx.x % kWarpSize) * Sums::kColumns;
  const int first = min(tile.first_source + column, (tile.end_source - 1) & -Sums::kColumns);
  const int remaining = (tile.end_source - first) * static_cast<int>(sizeof(Sample));
  const Rows chunks = job.planes.source.from(first * static_cast<int>(sizeof(Sample)), window.first);
  Sums down;
  if (!aligned) {
    down.template add_rows<false, 2>(chunks, remaining, job.rows, row, 0, window.count);
  } else if (window.count <= 2) {
    down.template add_rows<true, 2>(chunks, remaining, job.rows, row, 0, window.count);
  } else {
    down.template add_rows<true, kTapBatch>(chunks, remaining, job.rows, row, 0, window.count);
  }
  auto* kept = reinterpret_cast<int4*>(&shared[column]);
#pragma unroll
  for (int quad = 0; quad < Sums::kColumns / 4; ++quad) {
    const auto sum = [&](int index) { return job.rounding.column(down.sums[4 * quad + index]); };
    kept[quad] = {sum(0), sum(1), sum(2), sum(3)};
  }
}

template <int kBatch, class Sample, class Sum>
__device__ __forceinline__ void sum_across(const TiledJob<Sample, Sum>& job, int first_source, int first_row,
                                           int target, SumRow<Sample>* shared) {
  const TapsView columns = job.columns;
  const Window window = columns.windows[target];
  Sum sums[kTileRows] = {};
  int column = window.first - first_source;
  int tap = 0;
  do {
    int32_t weights[kBatch];
#pragma unroll
    for (int ahead = 0; ahead < kBatch; ++ahead) weights[ahead] = columns.weight(target, tap + ahead);
#pragma unroll
    for (int ahead = 0; ahead < kBatch; ++ahead, column += window.step) {
      const bool inside = tap + ahead < window.count;
#pragma unroll
      for (int row = 0; row < kTileRows; ++row) {
        sums[row] += weighted<Sum>(inside ? shared[row][column] : 0, weights[ahead]);
      }
    }
    tap += kBatch;
  } while (tap < window.count);

  const Rows rows = job.planes.target.from(target * static_cast<int>(sizeof(Sample)), first_row);
#pragma unroll
  for (int row = 0; row < kTileRows; ++row) {
    const Sample sample = job.rounding.sample(sums[row]);
    if (first_row + row < job.rows.length) *rows.row<Sample>(row) = sample;
  }
}

template <class Sample, class Sum>
struct TiledSum : Stage<kThreads, (sizeof(Sum) == 4 ? 8 : 4)> {
  __device__ static void run(const PlaneJobs<TiledJob<Sample, Sum>>& jobs, bool aligned) {
    __shared__ SumRow<Sample> shared[kTileRows];
    const TiledJob<Sample, Sum>& job = jobs.job();
    const BlockPlace place = jobs.place();
    const Tile tile = job.tiles[place.column];
    const int first_row = place.row * kTileRows;
    const auto warp = static_cast<int>(threadIdx.x / kWarpSize);
    sum_down(job, tile, min(first_row + warp, job.rows.length - 1), aligned, shared[warp]);
    __syncthreads();
#pragma unroll 1
    for (int target = tile.first_target + static_cast<int>(threadIdx.x); target < tile.end_target;
         target += kThreads) {
      if (job.short_windows) {
        sum_across<kShortBatch>(job, tile.first_source, first_row, target, shared);
      } else {
        sum_across<kTapBatch>(job, tile.first_source, first_row, target, shared);
      }
    }
  }
};

// Each tile takes as many targets as one load of a warp reaches.
std::vector<Tile> cut_tiles(const Taps& columns, int sample_bytes) {
  const int chunk = kChunkBytes / sample_bytes;
  std::vector<Tile> tiles;
  for (int target = 0; target < columns.length(); ++target) {
    const Window& window = columns.windows[target];
    const Tile alone{target, target + 1, window.first & -chunk, window.end()};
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
  TiledSumScaler(const Plan& plan, Stream& stream) {
    std::map<const Taps*, std::vector<Tile>> tiles_of;
    TableUpload tables;
    for (const PlanePlan& plane : plan.planes) {
      std::vector<Tile>& tiles = tiles_of[&plane.columns];
      if (tiles.empty()) tiles = cut_tiles(plane.columns, sizeof(Sample));
      auto& job = jobs_.add({}, static_cast<int>(tiles.size()), divide_up(plane.rows.length(), kTileRows));
      job.rounding = Rounding<Sample, Sum>(plane);
      job.short_windows = std::ranges::all_of(
          plane.columns.windows, [](const Window& window) { return window.count <= kShortBatch; });
      tables.add(tiles, job.tiles);
      tables.add(plane.columns, job.columns);
      tables.add(plane.rows, job.rows);
    }
    tables_ = tables.upload(stream);
  }

  void run(const Frame& frame, Workspace& workspace) const override {
    Stream& stream = workspace.stream();
    tables_.use_on(stream);
    launch(stream, kernel_of<TiledSum<Sample, Sum>>(), {jobs_.blocks(), kThreads}, jobs_.bound_to(frame),
           sources_aligned(frame));
  }

 private:
  PlaneJobs<TiledJob<Sample, Sum>> jobs_;
  DeviceTables tables_;
};

}  // namespace

std::unique_ptr<Scaler> make_tiled_sum_scaler(const Plan& plan, Stream& stream) {
  for (const PlanePlan& plane : plan.planes) {
    if (!fits_tiles(plane, plan.sample_bytes)) return nullptr;
  }
  return with_sum_types(plan, [&](auto sample, auto sum) -> std::unique_ptr<Scaler> {
    return std::make_unique<TiledSumScaler<decltype(sample), decltype(sum)>>(plan, stream);
  });
}

}  // namespace cudaimage::scaling
