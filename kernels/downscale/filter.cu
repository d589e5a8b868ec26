// Pillow's resampling, bit for bit, on the tensor cores. A pass multiplies lines of bytes by a banded weight
// matrix, which knows of formats and ratios so that the kernel need not. It writes its result transposed,
// so the same kernel does the rows and then the columns.
#include "kernels/downscale/matrix.cuh"
#include "kernels/downscale/planes.cuh"
#include "kernels/downscale/rounding.hpp"
#include "kernels/downscale/tables.hpp"
#include "kernels/downscale/weight_matrix.hpp"

namespace cudaimage::scaling {
namespace {

constexpr int kBandsPerBlock = 4;  // one for each warp; neighbours share source bytes through the L1 cache
constexpr int kThreads = kBandsPerBlock * kWarpSize;
constexpr int kProducts = 4;  // of eight lines each, for one load of the weights
constexpr int kBlockLines = 8 * kProducts;

struct PassJob {
  PlanePair planes;
  const Band* bands;
  const WeightPiece* pieces;
  int lines, targets;
};

struct Lane {
  int group, member;  // g and t of multiply_add
};

CUDAIMAGE_HOST_DEVICE int blocks_per_line(int targets) {
  return divide_up(targets, kBandsPerBlock * kBandTargets);
}

// Lines are dealt to the products so that a lane ends up with the sums of consecutive lines.
__device__ __forceinline__ int line_of(const Lane& lane, int product) {
  return lane.group / 2 * 2 * kProducts + 2 * product + lane.group % 2;
}

__device__ __forceinline__ int4 times_256_plus(const int4& high, const int4& low) {
  return {(high.x << 8) + low.x, (high.y << 8) + low.y, (high.z << 8) + low.z, (high.w << 8) + low.w};
}

__device__ __forceinline__ void add_piece(int4 (&sums)[kProducts], const uint4 (&chunks)[kProducts],
                                          const WeightPiece& piece) {
  uint4 weights[kWeightDigits][2];
#pragma unroll
  for (int index = 0; index < 2 * kWeightDigits; ++index) {
    weights[index / 2][index % 2] = __ldg(&piece.fragments[index / 2][index % 2][threadIdx.x % kWarpSize]);
  }
#pragma unroll
  for (int product = 0; product < kProducts; ++product) {
    const uint4& chunk = chunks[product];
    const auto add_digit = [&](int digit, int4 sum) {
      multiply_add(sum, weights[digit][0], {chunk.x, chunk.y});
      multiply_add(sum, weights[digit][1], {chunk.z, chunk.w});
      return sum;
    };
    const int4 upper_digits = add_digit(1, times_256_plus(add_digit(2, {}), {}));
    sums[product] = times_256_plus(upper_digits, add_digit(0, sums[product]));
  }
}

// Four lines of one target, from two products.
__device__ __forceinline__ uint32_t clipped_word(const int4* sums, bool lower_target) {
  uint32_t word = 0;
#pragma unroll
  for (int product = 1; product >= 0; --product) {
    const int4& sum = sums[product];
    word = push_clipped_pair(word, (lower_target ? sum.z : sum.x) >> kPillowWeightBits,
                             (lower_target ? sum.w : sum.y) >> kPillowWeightBits);
  }
  return word;
}

__device__ __forceinline__ void store_transposed(const PassJob& job, const int4 (&sums)[kProducts],
                                                 int first_target, int first_line) {
  const Plane& plane = job.planes.target;
#pragma unroll
  for (int lower = 0; lower < 2; ++lower) {
    const int target = first_target + 8 * lower;
    if (target >= job.targets) return;
#pragma unroll
    for (int product = 0; product < kProducts; product += 4) {
      const int line = first_line + 2 * product;
      store_eight(plane.data + target * plane.stride + line,
                  {clipped_word(sums + product, lower), clipped_word(sums + product + 2, lower)},
                  job.lines - line);
    }
  }
}

template <bool kAligned>
__global__ void __launch_bounds__(kThreads) pass_kernel(const __grid_constant__ PlaneJobs<PassJob> jobs) {
  const PassJob& job = jobs.job();
  const Lane lane{static_cast<int>(threadIdx.x % kWarpSize / 4), static_cast<int>(threadIdx.x % 4)};
  const unsigned across = blocks_per_line(job.targets);
  const int band_index = static_cast<int>(jobs.block() % across * kBandsPerBlock + threadIdx.x / kWarpSize);
  const int first_line = static_cast<int>(jobs.block() / across) * kBlockLines;
  if (band_index * kBandTargets >= job.targets) return;
  const Band band = job.bands[band_index];

  const uint8_t* lines[kProducts];
  int4 sums[kProducts];
#pragma unroll
  for (int product = 0; product < kProducts; ++product) {
    const int line = min(first_line + line_of(lane, product), job.lines - 1);
    lines[product] = job.planes.source.data + line * job.planes.source.stride;
    sums[product] = {kPillowHalf, kPillowHalf, kPillowHalf, kPillowHalf};
  }
  const WeightPiece* piece = job.pieces + band.first_piece;
  for (int first = band.first_source; first < band.end_source; first += kPieceSources, ++piece) {
    const int source = first + lane.member * kChunkBytes;
    const int remaining = band.end_source - source;
    uint4 chunks[kProducts] = {};
#pragma unroll
    for (int product = 0; product < kProducts; ++product) {
      if (remaining > 0) chunks[product] = load_chunk<kAligned>(lines[product] + source, remaining);
    }
    add_piece(sums, chunks, *piece);
  }
  store_transposed(job, sums, band_index * kBandTargets + lane.group,
                   first_line + lane.member * 2 * kProducts);
}

ptrdiff_t transposed_stride(const PlanePlan& plane) { return round_up(plane.source_rows, 128); }
size_t transposed_bytes(const PlanePlan& plane) { return transposed_stride(plane) * plane.columns.length(); }

PassJob& add_pass(PlaneJobs<PassJob>& jobs, const Taps& taps, int lines, TableUpload& tables) {
  PassJob& job = jobs.add({{}, nullptr, nullptr, lines, taps.length()},
                          blocks_per_line(taps.length()) * divide_up(lines, kBlockLines));
  const WeightMatrix matrix = make_weight_matrix(taps);
  tables.add(matrix.bands, job.bands);
  tables.add(matrix.pieces, job.pieces);
  return job;
}

class FilterScaler final : public Scaler {
 public:
  FilterScaler(const Plan& plan, Scratch& scratch, Stream& stream) {
    size_t bytes = 0;
    for (const PlanePlan& plane : plan.planes) bytes += transposed_bytes(plane);
    scratch.between_passes.reserve(bytes);
    uint8_t* memory = scratch.between_passes.data();

    TableUpload tables;
    for (const PlanePlan& plane : plan.planes) {
      const Plane transposed{memory, transposed_stride(plane)};
      add_pass(across_, plane.columns, plane.source_rows, tables).planes.target = transposed;
      add_pass(down_, plane.rows, plane.columns.length(), tables).planes.source = transposed;
      memory += transposed_bytes(plane);
    }
    tables.upload(scratch.tables, stream);
  }

  void run(const Frame& frame, Stream& stream) override {
    for (int plane = 0; plane < across_.count; ++plane) {
      across_.jobs[plane].planes.source = frame[plane].source;
      down_.jobs[plane].planes.target = frame[plane].target;
    }
    launch(stream, sources_aligned(frame) ? pass_kernel<true> : pass_kernel<false>,
           {across_.blocks, kThreads}, across_);
    launch(stream, pass_kernel<true>, {down_.blocks, kThreads}, down_);
  }

 private:
  PlaneJobs<PassJob> across_, down_;
};

}  // namespace

std::unique_ptr<Scaler> make_filter_scaler(const Plan& plan, Scratch& scratch, Stream& stream) {
  return std::make_unique<FilterScaler>(plan, scratch, stream);
}

}  // namespace cudaimage::scaling
