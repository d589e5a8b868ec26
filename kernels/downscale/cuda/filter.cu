// Pillow's resampling, bit for bit, on the tensor cores. A pass multiplies lines of bytes by a banded weight
// matrix, which knows of formats and ratios so that the kernel need not. It writes its result transposed,
// so the same kernel does the rows and then the columns.
#include "kernels/downscale/cuda/products.cuh"
#include "kernels/downscale/cuda/tables.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::scaling {
namespace {

constexpr int kBandsPerBlock = 4;  // one for each warp; neighbours share source bytes through the L1 cache
constexpr int kProducts = 8;       // of eight lines each, for one load of the weights
constexpr int kBlockLines = 8 * kProducts;
constexpr int kCacheLine = 128;
constexpr int kLaneLines = 2 * kProducts;

enum class Pass { Across, Down };

struct PassJob {
  PlanePair planes;
  Rows transposed;  // between the passes
  const Band* bands;
  const WeightPiece* pieces;
  int targets, lines;
};

using Weights = uint4[kWeightDigits][2];
using Sums = int4[kProducts];

__device__ __forceinline__ void load_weights(const WeightPiece& piece, Weights& weights) {
#pragma unroll
  for (int index = 0; index < 2 * kWeightDigits; ++index) {
    weights[index / 2][index % 2] = __ldg(&piece.fragments[index / 2][index % 2][threadIdx.x]);
  }
}

__device__ __forceinline__ void add_product(int4& sums, const uint4& chunk, const Weights& weights) {
  const auto add_digit = [&](int digit, int4 sum) {
    multiply_add(sum, weights[digit][0], {chunk.x, chunk.y});
    multiply_add(sum, weights[digit][1], {chunk.z, chunk.w});
    return sum;
  };
  const int4 upper_digits = add_digit(1, times_256_plus(add_digit(2, {}), {}));
  sums = times_256_plus(upper_digits, add_digit(0, sums));
}

// Lines are dealt to the products so that a lane ends up with the sums of consecutive lines. Lanes past the
// band or the last line read those again, since a branch would delay the loads.
template <bool kAligned>
__device__ __forceinline__ void sum_band(const Rows& source, int first_line, int last_line, const Band& band,
                                         const WeightPiece* piece, Sums& sums) {
  const int own_line = first_line + lane_group() / 2 * kLaneLines + lane_group() % 2;
  const int last_chunk = (band.end_source - 1) & -kChunkBytes;
  int first = band.first_source;
#pragma unroll 1
  do {
    const int byte = min(first + lane_member() * kChunkBytes, last_chunk);
    const Rows lines = source.from(byte, 0);
    uint4 chunks[kProducts];
#pragma unroll
    for (int product = 0; product < kProducts; ++product) {
      chunks[product] =
          load_chunk<kAligned>(lines.row(min(own_line + 2 * product, last_line)), band.end_source - byte);
    }
    Weights weights;
    load_weights(*piece++, weights);
#pragma unroll
    for (int product = 0; product < kProducts; ++product)
      add_product(sums[product], chunks[product], weights);
    first += kPieceSources;
  } while (first < band.end_source);
}

__device__ __forceinline__ void store_lines(uint8_t* address, const Sums& sums, bool second_target,
                                            int remaining) {
  const auto word = [&](int index) { return clipped_word(sums + 2 * index, second_target); };
  const uint4 bytes{word(0), word(1), word(2), word(3)};
  if (remaining >= kLaneLines && is_aligned(address, kLaneLines)) {
    *reinterpret_cast<uint4*>(address) = bytes;
  } else {
    store_eight(address, {bytes.x, bytes.y}, remaining);
    store_eight(address + 8, {bytes.z, bytes.w}, remaining - 8);
  }
}

template <bool kAligned>
struct PassStage : Stage<kBandsPerBlock * kWarpSize, 4> {
  __device__ static void run(const PlaneJobs<PassJob>& jobs, Pass pass) {
    const PassJob& job = jobs.job();
    const BlockPlace place = jobs.place();
    const int band_index = place.column * kBandsPerBlock + static_cast<int>(threadIdx.y);
    if (band_index * kBandTargets >= job.targets) return;
    const Band band = job.bands[band_index];
    const Rows source = pass == Pass::Across ? job.planes.source : job.transposed;
    const Rows target = pass == Pass::Across ? job.transposed : job.planes.target;
    const int first_line = place.row * kBlockLines;

    Sums sums;
#pragma unroll
    for (int4& sum : sums) sum = {kPillowHalf, kPillowHalf, kPillowHalf, kPillowHalf};
    sum_band<kAligned>(source, first_line, job.lines - 1, band, job.pieces + band.first_piece, sums);

    const int line = first_line + lane_member() * kLaneLines;
#pragma unroll
    for (int second = 0; second < 2; ++second) {
      const int index = band_index * kBandTargets + lane_group() + 8 * second;
      if (index < job.targets) store_lines(target.row(index) + line, sums, second, job.lines - line);
    }
  }
};

int transposed_stride(const PlanePlan& plane) { return round_up(plane.source_rows, kCacheLine); }
size_t transposed_bytes(const PlanePlan& plane) {
  return size_t(transposed_stride(plane)) * plane.columns.length();
}

void add_pass(PlaneJobs<PassJob>& jobs, const Taps& taps, int lines, int stride, WeightMatrices& matrices,
              TableUpload& tables) {
  if (!matrices.contains(&taps)) matrices[&taps] = make_weight_matrix(taps);
  const WeightMatrix& matrix = matrices[&taps];
  const auto bands = static_cast<int>(matrix.bands.size());
  PassJob& job = jobs.add({{}, {nullptr, stride}, nullptr, nullptr, taps.length(), lines},
                          divide_up(bands, kBandsPerBlock), divide_up(lines, kBlockLines));
  tables.add(matrix.bands, job.bands);
  tables.add(matrix.pieces, job.pieces);
}

class FilterScaler final : public Scaler {
 public:
  FilterScaler(const Plan& plan, Stream& stream) {
    WeightMatrices matrices;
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
    launch(stream, sources_aligned(frame) ? kernel_of<PassStage<true>>() : kernel_of<PassStage<false>>(),
           {across.blocks(), block}, across, Pass::Across);
    launch(stream, kernel_of<PassStage<true>>(), {down.blocks(), block}, down, Pass::Down);
  }

 private:
  PlaneJobs<PassJob> across_, down_;
  DeviceTables tables_;
  std::vector<size_t> offsets_{0};  // of each transposed plane, and their end
};

}  // namespace

std::unique_ptr<Scaler> make_filter_scaler(const Plan& plan, Stream& stream) {
  return std::make_unique<FilterScaler>(plan, stream);
}

}  // namespace cudaimage::scaling
