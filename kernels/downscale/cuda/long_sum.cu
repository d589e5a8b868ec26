// Exact weighted sums over windows of any size, down to a 1x1 target. There are few targets, so the threads
// share out each window: one launch sums the columns, a second one sums along the rows.
#include "kernels/downscale/cuda/column_sums.cuh"
#include "kernels/downscale/cuda/tables.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::scaling {
namespace {

constexpr int kChunksPerBlock = 8;
constexpr int kSlices = 32;  // of a window's rows
constexpr int kThreads = kChunksPerBlock * kSlices;
constexpr int kWarps = kThreads / kWarpSize;

template <class Sample>
struct LongJob {
  PlanePair planes;
  TapsView taps;  // of the direction that the kernel sums
  int source_length;
  int32_t* column_sums;  // source_length of them for each target row
  Rounding<Sample, int64_t> rounding;
};

template <class Sample>
constexpr int kBlockColumns = kChunksPerBlock* ColumnSums<Sample, int64_t>::kColumns;

template <class Sample>
struct SumDown : Stage<kThreads> {
  __device__ static void run(const PlaneJobs<LongJob<Sample>>& jobs) {
    using Sums = ColumnSums<Sample, int64_t>;
    __shared__ int64_t slice_sums[kSlices][kBlockColumns<Sample>];
    const LongJob<Sample>& job = jobs.job();
    const int thread = static_cast<int>(threadIdx.x);
    const int row = jobs.place().row;
    const int first_column = jobs.place().column * kBlockColumns<Sample>;
    const int own_column = thread % kChunksPerBlock * Sums::kColumns;
    const int slice = thread / kChunksPerBlock;

    Sums down;
    const int remaining = (job.source_length - first_column - own_column) * static_cast<int>(sizeof(Sample));
    if (remaining > 0) {
      const Window window = job.taps.windows[row];
      const int slice_rows = round_up(divide_up(window.count, kSlices), int{kTapBatch});
      const Rows chunks = job.planes.source.from(
          (first_column + own_column) * static_cast<int>(sizeof(Sample)), window.first);
      down.template add_rows<false, kTapBatch>(chunks, remaining, job.taps, row, slice * slice_rows,
                                               min((slice + 1) * slice_rows, window.count));
    }
#pragma unroll
    for (int index = 0; index < Sums::kColumns; ++index)
      slice_sums[slice][own_column + index] = down.sums[index];
    __syncthreads();

    if (thread >= kBlockColumns<Sample> || first_column + thread >= job.source_length) return;
    int64_t sum = 0;
    for (const auto& sums : slice_sums) sum += sums[thread];
    job.column_sums[ptrdiff_t{row} * job.source_length + first_column + thread] = job.rounding.column(sum);
  }
};

// One warp for each target sample.
template <class Sample>
struct SumAcross : Stage<kThreads> {
  __device__ static void run(const PlaneJobs<LongJob<Sample>>& jobs) {
    const LongJob<Sample>& job = jobs.job();
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    const int row = jobs.place().row;
    const int target = jobs.place().column * kWarps + static_cast<int>(threadIdx.x / kWarpSize);
    if (target >= job.taps.length) return;

    const Window window = job.taps.windows[target];
    const int32_t* column_sums = job.column_sums + ptrdiff_t{row} * job.source_length + window.first;
    int64_t sum = 0;
#pragma unroll 8
    for (int tap = lane; tap < window.count; tap += kWarpSize) {
      sum += weighted<int64_t>(column_sums[tap * window.step], job.taps.weight(target, tap));
    }
    sum = warp_inclusive_sum(sum);
    if (lane == kWarpSize - 1) job.planes.target.template row<Sample>(row)[target] = job.rounding.sample(sum);
  }
};

size_t column_sum_count(const PlanePlan& plane) { return size_t(plane.source_length) * plane.rows.length(); }

template <class Sample>
class LongSumScaler final : public Scaler {
 public:
  LongSumScaler(const Plan& plan, Stream& stream) {
    TableUpload tables;
    for (const PlanePlan& plane : plan.planes) {
      const LongJob<Sample> job{{}, {}, plane.source_length, nullptr, Rounding<Sample, int64_t>(plane)};
      const int rows = plane.rows.length();
      tables.add(plane.rows,
                 down_.add(job, divide_up(plane.source_length, kBlockColumns<Sample>), rows).taps);
      tables.add(plane.columns, across_.add(job, divide_up(plane.columns.length(), kWarps), rows).taps);
      offsets_.push_back(offsets_.back() + column_sum_count(plane));
    }
    tables_ = tables.upload(stream);
  }

  void run(const Frame& frame, Workspace& workspace) const override {
    Stream& stream = workspace.stream();
    tables_.use_on(stream);
    Scratch& column_sums = workspace.state<BetweenPasses>();
    column_sums.reserve(offsets_.back() * sizeof(int32_t));
    auto down = down_.bound_to(frame), across = across_.bound_to(frame);
    for (size_t plane = 0; plane + 1 < offsets_.size(); ++plane)
      down[plane].column_sums = across[plane].column_sums = column_sums.as<int32_t>() + offsets_[plane];
    launch(stream, kernel_of<SumDown<Sample>>(), {down.blocks(), kThreads}, down);
    launch(stream, kernel_of<SumAcross<Sample>>(), {across.blocks(), kThreads}, across);
  }

 private:
  PlaneJobs<LongJob<Sample>> down_, across_;
  DeviceTables tables_;
  std::vector<size_t> offsets_{0};  // of each plane's column sums, and their end
};

}  // namespace

std::unique_ptr<Scaler> make_long_sum_scaler(const Plan& plan, Stream& stream) {
  if (plan.sample_bytes == 1) return std::make_unique<LongSumScaler<uint8_t>>(plan, stream);
  return std::make_unique<LongSumScaler<uint16_t>>(plan, stream);
}

}  // namespace cudaimage::scaling
