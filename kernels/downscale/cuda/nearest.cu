// Nearest sampling: windows of one tap, which need no sums.
#include "kernels/downscale/cuda/planes.cuh"
#include "kernels/downscale/cuda/tables.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::scaling {
namespace {

constexpr int kThreads = 256;
constexpr int kRowsPerThread = 8;

struct NearestJob {
  PlanePair planes;
  const Window *columns, *rows;
  int target_length, target_rows;
};

template <class Sample>
struct NearestStage : Stage<kThreads> {
  __device__ static void run(const PlaneJobs<NearestJob>& jobs) {
    const NearestJob& job = jobs.job();
    const BlockPlace place = jobs.place();
    const int target = place.column * kThreads + static_cast<int>(threadIdx.x);
    if (target >= job.target_length) return;
    const auto row_at = [&](int index) {
      return min(place.row * kRowsPerThread + index, job.target_rows - 1);
    };
    const Rows from = job.planes.source.from(job.columns[target].first * static_cast<int>(sizeof(Sample)), 0);
    const Rows to = job.planes.target.from(target * static_cast<int>(sizeof(Sample)), 0);

    Sample samples[kRowsPerThread];
#pragma unroll
    for (int index = 0; index < kRowsPerThread; ++index)
      samples[index] = *from.row<Sample>(job.rows[row_at(index)].first);
#pragma unroll
    for (int index = 0; index < kRowsPerThread; ++index) *to.row<Sample>(row_at(index)) = samples[index];
  }
};

class NearestScaler final : public Scaler {
 public:
  NearestScaler(const Plan& plan, Stream& stream)
      : kernel_(plan.sample_bytes == 1 ? kernel_of<NearestStage<uint8_t>>()
                                       : kernel_of<NearestStage<uint16_t>>()) {
    TableUpload tables;
    for (const PlanePlan& plane : plan.planes) {
      NearestJob& job = jobs_.add({{}, nullptr, nullptr, plane.columns.length(), plane.rows.length()},
                                  divide_up(plane.columns.length(), kThreads),
                                  divide_up(plane.rows.length(), kRowsPerThread));
      tables.add(plane.columns.windows, job.columns);
      tables.add(plane.rows.windows, job.rows);
    }
    tables_ = tables.upload(stream);
  }

  void run(const Frame& frame, Workspace& workspace) const override {
    Stream& stream = workspace.stream();
    tables_.use_on(stream);
    launch(stream, kernel_, {jobs_.blocks(), kThreads}, jobs_.bound_to(frame));
  }

 private:
  Kernel<PlaneJobs<NearestJob>> kernel_;
  PlaneJobs<NearestJob> jobs_;
  DeviceTables tables_;
};

}  // namespace

std::unique_ptr<Scaler> make_nearest_scaler(const Plan& plan, Stream& stream) {
  return std::make_unique<NearestScaler>(plan, stream);
}

}  // namespace cudaimage::scaling
