// The two passes of filter.cu in one launch, for ratios whose tiles fit in shared memory. A block fetches all
// the source of a tile at once, where a warp of filter.cu waits for device memory piece by piece.
#include <optional>

#include "kernels/downscale/cuda/products.cuh"
#include "kernels/downscale/cuda/tables.hpp"

namespace cudaimage::scaling {
namespace {

constexpr int kWarps = 8;  // and bands across a tile
constexpr int kTileBytes = kWarps * kBandTargets;
constexpr int kMostPieces = 2;  // of a band across, which stay in registers
constexpr int kStepLines = 16;
constexpr int kResidentBlocks = 3;

// The source bytes, or rows, of a tile.
struct alignas(8) Span {
  int first, end;
};

struct Direction {
  const Band* bands;
  const WeightPiece* pieces;
  const Span* spans;
  int targets;
};

struct TileJob {
  PlanePair planes;
  Direction across, down;
  int bands_down;  // in a tile
  // In shared memory, the source comes first. The transposed result of the first pass follows.
  int source_pitch, transposed_pitch, transposed_offset;
};

template <bool kAligned>
__device__ __forceinline__ void fetch_chunk(uint8_t* to, const uint8_t* from, int remaining) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kAligned) {
    const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
    return;
  }
#endif
  *reinterpret_cast<uint4*>(to) = load_chunk<kAligned>(from, remaining);
}

__device__ __forceinline__ void wait_for_chunks() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

template <bool kAligned>
__device__ __forceinline__ void fetch_source(const TileJob& job, Span bytes, Span rows, uint8_t* shared) {
  const Rows source = job.planes.source.from(bytes.first, rows.first);
  const int length = bytes.end - bytes.first;
  for (int byte = static_cast<int>(threadIdx.x) * kChunkBytes; byte < length;
       byte += kWarpSize * kChunkBytes) {
#pragma unroll 4
    for (int row = static_cast<int>(threadIdx.y); row < rows.end - rows.first; row += kWarps)
      fetch_chunk<kAligned>(shared + row * job.source_pitch + byte, source.row(row) + byte, length - byte);
  }
}

// `source` is the lane's chunk of its first line, and `target` where its first four lines go.
template <int kPieces>
__device__ __forceinline__ void filter_across(const TileJob& job, const Weights* weights,
                                              const uint8_t* source, uint8_t* target, int lines) {
#pragma unroll 1
  for (int line = 0; line < lines; line += kStepLines) {
    int4 sums[2];
#pragma unroll
    for (int product = 0; product < 2; ++product) {
      int4 digits[kWeightDigits] = {{kPillowHalf, kPillowHalf, kPillowHalf, kPillowHalf}};
#pragma unroll
      for (int piece = 0; piece < kPieces; ++piece) {
        const auto chunk = *reinterpret_cast<const uint4*>(source + (line + 2 * product) * job.source_pitch +
                                                           piece * kPieceSources);
#pragma unroll
        for (int digit = 0; digit < kWeightDigits; ++digit) {
          multiply_add(digits[digit], weights[piece][digit][0], {chunk.x, chunk.y});
          multiply_add(digits[digit], weights[piece][digit][1], {chunk.z, chunk.w});
        }
      }
      sums[product] = times_256_plus(times_256_plus(digits[2], digits[1]), digits[0]);
    }
    *reinterpret_cast<uint32_t*>(target + line) = clipped_word(sums, false);
    *reinterpret_cast<uint32_t*>(target + line + 8 * job.transposed_pitch) = clipped_word(sums, true);
  }
}

__device__ __forceinline__ void pass_across(const TileJob& job, int band_index, Span bytes, int lines,
                                            uint8_t* shared) {
  // Warps past the last band repeat it, for columns that nobody stores.
  const Band band = job.across.bands[min(band_index, (job.across.targets - 1) / kBandTargets)];
  const bool two_pieces = band.end_source - band.first_source > kPieceSources;
  Weights weights[kMostPieces];
  load_weights(job.across.pieces[band.first_piece], weights[0]);
  load_weights(job.across.pieces[band.first_piece + two_pieces], weights[1]);
  wait_for_chunks();
  // As in sum_band, a lane ends up with consecutive lines.
  const int own_line = lane_group() / 2 * 4 + lane_group() % 2;
  const uint8_t* source =
      shared + own_line * job.source_pitch + band.first_source - bytes.first + lane_member() * kChunkBytes;
  const int own_target = static_cast<int>(threadIdx.y) * kBandTargets + lane_group();
  uint8_t* target = shared + job.transposed_offset + own_target * job.transposed_pitch + lane_member() * 4;
  if (two_pieces) return filter_across<2>(job, weights, source, target, lines);
  filter_across<1>(job, weights, source, target, lines);
}

// A warp takes one band of rows, and half of the tile's columns.
__device__ __forceinline__ void pass_down(const TileJob& job, BlockPlace place, Span rows, uint8_t* shared) {
  static_assert(kTileBytes == 2 * kWarpLines);
  const int own_band = static_cast<int>(threadIdx.y) / 2, first_line = threadIdx.y % 2 * kWarpLines;
  const int band_index = place.row * job.bands_down + own_band;
  const int column = place.column * kTileBytes + first_line;
  if (own_band >= job.bands_down || band_index * kBandTargets >= job.down.targets) return;
  if (column >= job.across.targets) return;
  const Band band = job.down.bands[band_index];
  const uint8_t* lines = shared + job.transposed_offset + first_line * job.transposed_pitch;
  Sums sums;
  sum_band(band, job.down.pieces + band.first_piece, sums, [&](int line, int byte) {
    return *reinterpret_cast<const uint4*>(lines + line * job.transposed_pitch + byte - rows.first);
  });
  store_band(job.planes.target, band_index, job.down.targets, column, job.across.targets, sums);
}

template <bool kAligned>
__global__ void __launch_bounds__(kWarps* kWarpSize, kResidentBlocks)
    tiled_filter_kernel(const __grid_constant__ PlaneJobs<TileJob> jobs) {
  uint8_t* shared = dynamic_shared<uint8_t>();
  const TileJob& job = jobs.job();
  const BlockPlace place = jobs.place();
  const Span bytes = job.across.spans[place.column], rows = job.down.spans[place.row];
  fetch_source<kAligned>(job, bytes, rows, shared);
  pass_across(job, place.column * kWarps + static_cast<int>(threadIdx.y), bytes, rows.end - rows.first,
              shared);
  __syncthreads();
  pass_down(job, place, rows, shared);
}

std::vector<Span> spans_of(const WeightMatrix& matrix, size_t bands_in_tile) {
  std::vector<Span> spans;
  for (size_t index = 0; index < matrix.bands.size(); ++index) {
    const Band& band = matrix.bands[index];
    if (index % bands_in_tile == 0) spans.push_back({band.first_source, band.end_source});
    spans.back() = {std::min(spans.back().first, band.first_source),
                    std::max(spans.back().end, band.end_source)};
  }
  return spans;
}

int longest(const std::vector<Span>& spans) {
  int length = 0;
  for (const Span& span : spans) length = std::max(length, span.end - span.first);
  return length;
}

// Two lines that a quarter of a warp reads together then lie in different banks.
int pitch_for(int bytes) { return round_up(bytes + 64, 128) - 64; }

struct Tiling {
  std::vector<Span> across, down;
  TileJob job{};
  size_t shared_bytes;

  Tiling(const WeightMatrix& columns, const WeightMatrix& rows, int bands_down)
      : across(spans_of(columns, kWarps)), down(spans_of(rows, bands_down)) {
    const int lines = round_up(longest(down), kStepLines);
    job.bands_down = bands_down;
    job.source_pitch = pitch_for(longest(across));
    job.transposed_pitch = pitch_for(lines);
    // Pieces reach past their bands, with weights of zero.
    job.transposed_offset = lines * job.source_pitch + kPieceSources;
    shared_bytes = job.transposed_offset + kTileBytes * job.transposed_pitch;
  }
};

class TiledFilterScaler final : public Scaler {
 public:
  TiledFilterScaler(const Plan& plan, const WeightMatrices& matrices, const std::vector<Tiling>& tilings,
                    Stream& stream) {
    TableUpload tables;
    const auto add = [&](Direction& direction, const Taps& taps, const std::vector<Span>& spans) {
      direction.targets = taps.length();
      tables.add(matrices.at(&taps).bands, direction.bands);
      tables.add(matrices.at(&taps).pieces, direction.pieces);
      tables.add(spans, direction.spans);
    };
    for (size_t index = 0; index < plan.planes.size(); ++index) {
      const Tiling& tiling = tilings[index];
      TileJob& job =
          jobs_.add(tiling.job, static_cast<int>(tiling.across.size()), static_cast<int>(tiling.down.size()));
      add(job.across, plan.planes[index].columns, tiling.across);
      add(job.down, plan.planes[index].rows, tiling.down);
      shared_bytes_ = std::max(shared_bytes_, tiling.shared_bytes);
    }
    tables_ = tables.upload(stream);
  }

  void run(const Frame& frame, Workspace& workspace) const override {
    Stream& stream = workspace.stream();
    tables_.use_on(stream);
    launch(stream, sources_aligned(frame) ? tiled_filter_kernel<true> : tiled_filter_kernel<false>,
           {jobs_.blocks(), dim3(kWarpSize, kWarps), shared_bytes_}, jobs_.bound_to(frame));
  }

 private:
  PlaneJobs<TileJob> jobs_;
  DeviceTables tables_;
  size_t shared_bytes_ = 0;
};

std::optional<Tiling> tiling_for(const WeightMatrix& columns, const WeightMatrix& rows, size_t most_bytes) {
  const auto narrow = [](const Band& band) {
    return band.end_source - band.first_source <= kMostPieces * kPieceSources;
  };
  if (!std::ranges::all_of(columns.bands, narrow)) return std::nullopt;
  for (int bands_down = kWarps / 2; bands_down >= (getenv("BANDS") ? atoi(getenv("BANDS")) : 2);
       --bands_down) {
    if (Tiling tiling(columns, rows, bands_down); tiling.shared_bytes <= most_bytes) return tiling;
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Scaler> make_tiled_filter_scaler(const Plan& plan, const WeightMatrices& matrices,
                                                 Stream& stream) {
  const size_t kThirdOfHopper = size_t(getenv("KB") ? atoi(getenv("KB")) : 75) << 10;
  const size_t most_bytes = std::min(stream.limits().max_shared_bytes, kThirdOfHopper);
  std::vector<Tiling> tilings;
  for (const PlanePlan& plane : plan.planes) {
    std::optional<Tiling> tiling =
        tiling_for(matrices.at(&plane.columns), matrices.at(&plane.rows), most_bytes);
    if (!tiling) return nullptr;
    tilings.push_back(std::move(*tiling));
  }
  return std::make_unique<TiledFilterScaler>(plan, matrices, tilings, stream);
}

}  // namespace cudaimage::scaling
