// Pillow's resampling, bit for bit, on the tensor cores. A pass multiplies lines of bytes by a banded weight
// matrix, which knows of formats and ratios so that the kernel need not. It writes its result transposed,
// so the same kernel does the rows and then the columns.
#include "kernels/downscale/cuda/products.cuh"
#include "kernels/downscale/cuda/tables.hpp"

namespace cudaimage::scaling {
namespace {

constexpr int kBandsPerBlock = 4;  // one for each warp; neighbours share source bytes through the L1 cache
constexpr int kCacheLine = 128;

enum class Pass { Across, Down };

struct PassJob {
  PlanePair planes;
  Rows transposed;  // between the passes
  const Band* bands;
  const WeightPiece* pieces;
  int targets, lines;
};

template <bool kAligned>
__global__ void __launch_bounds__(kBandsPerBlock* kWarpSize, 4)
    pass_kernel(const __grid_constant__ PlaneJobs<PassJob> jobs, Pass pass) {
  const PassJob& job = jobs.job();
  const BlockPlace place = jobs.place();
  const int band_index = place.column * kBandsPerBlock + static_cast<int>(threadIdx.y);
  if (band_index * kBandTargets >= job.targets) return;
  const Band band = job.bands[band_index];
  const Rows source = pass == Pass::Across ? job.planes.source : job.transposed;
  const Rows target = pass == Pass::Across ? job.transposed : job.planes.target;
  const int first_line = place.row * kWarpLines;

  Sums sums;
  sum_band(band, job.pieces + band.first_piece, sums, [&](int line, int byte) {
    const uint8_t* chunk = source.from(byte, 0).row(min(first_line + line, job.lines - 1));
    return load_chunk<kAligned>(chunk, band.end_source - byte);
  });
  store_band(target, band_index, job.targets, first_line, job.lines, sums);
}

int transposed_stride(const PlanePlan& plane) { return round_up(plane.source_rows, kCacheLine); }
size_t transposed_bytes(const PlanePlan& plane) {
  return size_t(transposed_stride(plane)) * plane.columns.length();
}

void add_pass(PlaneJobs<PassJob>& jobs, const Taps& taps, int lines, int stride,
              const WeightMatrices& matrices, TableUpload& tables) {
  const WeightMatrix& matrix = matrices.at(&taps);
  const auto bands = static_cast<int>(matrix.bands.size());
  PassJob& job = jobs.add({{}, {nullptr, stride}, nullptr, nullptr, taps.length(), lines},
                          divide_up(bands, kBandsPerBlock), divide_up(lines, kWarpLines));
  tables.add(matrix.bands, job.bands);
  tables.add(matrix.pieces, job.pieces);
}

class FilterScaler final : public Scaler {
 public:
  FilterScaler(const Plan& plan, const WeightMatrices& matrices, Stream& stream) {
    TableUpload tables;
    for (const PlanePlan& plane : plan.planes) {
      add_pass(across_, plane.columns, plane.source_rows, transposed_stride(plane), matrices, tables);
      add_pass(down_, plane.rows, plane.columns.length(), transposed_stride(plane), matrices, tables);
      offsets_.push_back(offsets_.back() + transposed_bytes(plane));
    }
    tables_ = tables.upload(stream);
  }

  void run(const Frame& frame, Workspace& workspace) const override {
    Stream& stream = workspace.stream();
    tables_.use_on(stream);
    Scratch& transposed = workspace.state<BetweenPasses>();
    transposed.reserve(offsets_.back());
    auto across = across_.bound_to(frame), down = down_.bound_to(frame);
    for (size_t plane = 0; plane + 1 < offsets_.size(); ++plane)
      across[plane].transposed.data = down[plane].transposed.data = transposed.data() + offsets_[plane];
    const dim3 block(kWarpSize, kBandsPerBlock);
    launch(stream, sources_aligned(frame) ? pass_kernel<true> : pass_kernel<false>, {across.blocks(), block},
           across, Pass::Across);
    launch(stream, pass_kernel<true>, {down.blocks(), block}, down, Pass::Down);
  }

 private:
  PlaneJobs<PassJob> across_, down_;
  DeviceTables tables_;
  std::vector<size_t> offsets_{0};  // of each transposed plane, and their end
};

}  // namespace

std::unique_ptr<Scaler> make_filter_scaler(const Plan& plan, Stream& stream) {
  WeightMatrices matrices;
  for (const Taps& taps : plan.taps) matrices[&taps] = make_weight_matrix(taps);
  if (auto tiled = make_tiled_filter_scaler(plan, matrices, stream)) return tiled;
  return std::make_unique<FilterScaler>(plan, matrices, stream);
}

}  // namespace cudaimage::scaling
