// The two passes of filter.cu in one launch, for small ratios. A warp takes one band of target columns down a
// strip of the picture. The first pass leaves four lines of a column in a word, which is just how the second
// takes its samples. So the rows between the passes never leave the registers.
#include "kernels/downscale/cuda/products.cuh"
#include "kernels/downscale/cuda/tables.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::scaling {
namespace {

constexpr int kWarps = 2;  // neighbouring bands, which share source bytes through the L1 cache
constexpr int kStepLines = 16;
constexpr int kHalfPiece = kPieceSources / 2;
constexpr int kLeastHalves = 2, kMostHalves = 4, kMostPiecesDown = 2;

// As many as the registers allow, since other warps hide the loads better than a deeper prefetch does.
constexpr int resident_warps(int halves, int pieces_down) { return halves + pieces_down <= 4 ? 20 : 16; }

struct Direction {
  const Band* bands;
  const WeightPiece* pieces;
  int targets;
};

struct StripJob {
  PlanePair planes;
  Direction across, down;
  int source_rows;
  int strip_bands;  // of rows
};

// The first pass, for a band whose sources span kHalves half pieces.
template <int kHalves>
class AcrossPass {
  // Of one line, for each half piece.
  using Chunks = std::array<uint2, kHalves>;

 public:
  struct Lines {
    uint32_t near, far;  // of the matrix's rows g and g + 8
  };

  __device__ __forceinline__ AcrossPass(const StripJob& job, const Band& band, int first_line)
      : source_(job.planes.source), last_line_(job.source_rows - 1) {
#pragma unroll
    for (int half = 0; half < kHalves; ++half) {
      const WeightPiece& piece = job.across.pieces[band.first_piece + half / 2];
#pragma unroll
      for (int digit = 0; digit < kWeightDigits; ++digit)
        weights_[half][digit] = __ldg(&piece.fragments[digit][half % 2][threadIdx.x]);
      const int size = half == (kHalves & ~1) ? kChunkBytes / 2 : kChunkBytes;
      bytes_[half / 2] = min(band.first_source + half / 2 * kPieceSources + lane_member() * size,
                             (band.end_source - 1) & -size);
    }
    own_line_ = first_line + lane_group() / 2 * 4 + lane_group() % 2;
    fetch();
  }

  // The next kStepLines. Those after them are fetched meanwhile.
  __device__ __forceinline__ Lines step() {
    int4 sums[2];
#pragma unroll
    for (int product = 0; product < 2; ++product) {
      int4 digits[kWeightDigits] = {{kPillowHalf, kPillowHalf, kPillowHalf, kPillowHalf}};
#pragma unroll
      for (int half = 0; half < kHalves; ++half) {
#pragma unroll
        for (int digit = 0; digit < kWeightDigits; ++digit)
          multiply_add(digits[digit], weights_[half][digit], chunks_[product][half]);
      }
      sums[product] = times_256_plus(times_256_plus(digits[2], digits[1]), digits[0]);
    }
    fetch();
    return {clipped_word(sums, false), clipped_word(sums, true)};
  }

 private:
  __device__ __forceinline__ void fetch() {
#pragma unroll
    for (int product = 0; product < 2; ++product) {
      const uint8_t* line = source_.row(min(own_line_ + 2 * product, last_line_));
#pragma unroll
      for (int piece = 0; piece < kHalves / 2; ++piece) {
        const uint4 chunk = load_aligned_chunk(line + bytes_[piece]);
        chunks_[product][2 * piece] = {chunk.x, chunk.y};
        chunks_[product][2 * piece + 1] = {chunk.z, chunk.w};
      }
      if constexpr (kHalves % 2 == 1)
        chunks_[product][kHalves - 1] = __ldg(reinterpret_cast<const uint2*>(line + bytes_[kHalves / 2]));
    }
    own_line_ += kStepLines;
  }

  Rows source_;
  int own_line_, last_line_;
  int bytes_[divide_up(kHalves, 2)];
  uint4 weights_[kHalves][kWeightDigits];
  std::array<Chunks, 2> chunks_;
};

template <int kPieces, class Lines>
__device__ __forceinline__ void sum_down(const WeightPiece* pieces, const Lines* window, int4 (&sums)[2]) {
  int4 digits[2][kWeightDigits] = {{{kPillowHalf, kPillowHalf, kPillowHalf, kPillowHalf}},
                                   {{kPillowHalf, kPillowHalf, kPillowHalf, kPillowHalf}}};
#pragma unroll
  for (int half = 0; half < 2 * kPieces; ++half) {
#pragma unroll
    for (int digit = 0; digit < kWeightDigits; ++digit) {
      const uint4 weights = __ldg(&pieces[half / 2].fragments[digit][half % 2][threadIdx.x]);
      multiply_add(digits[0][digit], weights, {window[2 * half].near, window[2 * half + 1].near});
      multiply_add(digits[1][digit], weights, {window[2 * half].far, window[2 * half + 1].far});
    }
  }
#pragma unroll
  for (int side = 0; side < 2; ++side)
    sums[side] = times_256_plus(times_256_plus(digits[side][2], digits[side][1]), digits[side][0]);
}

__device__ __forceinline__ void store_word(uint8_t* address, uint32_t word, int remaining) {
  if (remaining >= 4 && is_aligned(address, 4)) {
    *reinterpret_cast<uint32_t*>(address) = word;
    return;
  }
#pragma unroll 1
  for (int index = 0; index < min(remaining, 4); ++index)
    address[index] = static_cast<uint8_t>(word >> 8 * index);
}

template <int kHalves, int kPiecesDown>
struct StripFilter : Stage<kWarps * kWarpSize, resident_warps(kHalves, kPiecesDown) / kWarps> {
  __device__ static void run(const PlaneJobs<StripJob>& jobs) {
    constexpr int kWindow = kPiecesDown * kPieceSources / kStepLines;
    const StripJob& job = jobs.job();
    const BlockPlace place = jobs.place();
    const int own_band = place.column * kWarps + static_cast<int>(threadIdx.y);
    if (own_band * kBandTargets >= job.across.targets) return;
    const int column = own_band * kBandTargets + 4 * lane_member();
    const int first = place.row * job.strip_bands;
    const int end = min(first + job.strip_bands, divide_up(job.down.targets, kBandTargets));

    Band band = job.down.bands[first];
    AcrossPass<kHalves> across(job, job.across.bands[own_band], band.first_source);
    typename AcrossPass<kHalves>::Lines window[kWindow] = {};
    int window_line = band.first_source - kWindow * kStepLines;
#pragma unroll 1
    for (int index = first; index < end; ++index) {
      const Band next = job.down.bands[min(index + 1, end - 1)];
#pragma unroll 1
      for (; window_line < band.first_source; window_line += kStepLines) {
#pragma unroll
        for (int older = 0; older < kWindow - 1; ++older) window[older] = window[older + 1];
        window[kWindow - 1] = across.step();
      }
      int4 sums[2];
      sum_down<kPiecesDown>(job.down.pieces + band.first_piece, window, sums);
#pragma unroll
      for (int second = 0; second < 2; ++second) {
        const int row = index * kBandTargets + lane_group() + 8 * second;
        if (row < job.down.targets)
          store_word(job.planes.target.row(row) + column, clipped_word(sums, second),
                     job.across.targets - column);
      }
      band = next;
    }
  }
};

class StripFilterScaler final : public Scaler {
 public:
  StripFilterScaler(const Plan& plan, int halves, int pieces_down, Stream& stream)
      : kernel_(kernel_for(halves, pieces_down)) {
    int cells = 0;
    for (const PlanePlan& plane : plan.planes) cells += bands_of(plane.columns) * bands_of(plane.rows);
    // All strips run at once, if that leaves them tall enough to be worth the lines that they repeat.
    constexpr int kLeastBands = 2;
    const int room = stream.limits().multiprocessors * resident_warps(halves, pieces_down) / kWarps;
    int strip_bands = std::max(cells / (room * kWarps), kLeastBands);
    while (block_count(plan, strip_bands) > room && strip_bands < bands_of(plan.planes[0].rows))
      ++strip_bands;

    WeightMatrices matrices;
    TableUpload tables;
    const auto add = [&](Direction& direction, const Taps& taps, const PieceLayout& layout) {
      if (!matrices.contains(&taps)) matrices[&taps] = make_weight_matrix(taps, layout);
      direction.targets = taps.length();
      tables.add(matrices[&taps].bands, direction.bands);
      tables.add(matrices[&taps].pieces, direction.pieces);
    };
    for (const PlanePlan& plane : plan.planes) {
      StripJob& job =
          jobs_.add({{}, {}, {}, plane.source_rows, strip_bands}, divide_up(bands_of(plane.columns), kWarps),
                    divide_up(bands_of(plane.rows), strip_bands));
      add(job.across, plane.columns,
          {.pieces = divide_up(halves, 2), .last_run = halves % 2 == 1 ? 8 : 16, .pairs_targets = true});
      add(job.down, plane.rows, {.pieces = pieces_down, .run = 4, .last_run = 4});
    }
    tables_ = tables.upload(stream);
  }

  void run(const Frame& frame, Workspace& workspace) const override {
    tables_.use_on(workspace.stream());
    launch(workspace.stream(), kernel_, {jobs_.blocks(), dim3(kWarpSize, kWarps)}, jobs_.bound_to(frame));
  }

 private:
  using Kernel = cudaimage::Kernel<PlaneJobs<StripJob>>;

  static Kernel kernel_for(int halves, int pieces_down) {
    const Kernel kernels[][kMostPiecesDown] = {
        {kernel_of<StripFilter<2, 1>>(), kernel_of<StripFilter<2, 2>>()},
        {kernel_of<StripFilter<3, 1>>(), kernel_of<StripFilter<3, 2>>()},
        {kernel_of<StripFilter<4, 1>>(), kernel_of<StripFilter<4, 2>>()}};
    return kernels[halves - kLeastHalves][pieces_down - 1];
  }

  static int bands_of(const Taps& taps) { return divide_up(taps.length(), kBandTargets); }

  static int block_count(const Plan& plan, int strip_bands) {
    int blocks = 0;
    for (const PlanePlan& plane : plan.planes)
      blocks += divide_up(bands_of(plane.columns), kWarps) * divide_up(bands_of(plane.rows), strip_bands);
    return blocks;
  }

  Kernel kernel_;
  PlaneJobs<StripJob> jobs_;
  DeviceTables tables_;
};

}  // namespace

std::unique_ptr<Scaler> make_strip_filter_scaler(const Plan& plan, Stream& stream) {
  int halves = kLeastHalves, pieces_down = 1;
  for (const PlanePlan& plane : plan.planes) {
    halves = std::max(halves, divide_up(widest_band(plane.columns), kHalfPiece));
    pieces_down = std::max(pieces_down, divide_up(widest_band(plane.rows), kPieceSources));
  }
  if (halves > kMostHalves || pieces_down > kMostPiecesDown) return nullptr;
  return std::make_unique<StripFilterScaler>(plan, halves, pieces_down, stream);
}

}  // namespace cudaimage::scaling
