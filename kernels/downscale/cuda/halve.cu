// The mean of 2x2 blocks, which needs no tables and runs at the speed of memory.
#include "kernels/downscale/cuda/planes.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::scaling {
namespace {

constexpr int kBlockRows = 8;  // one for each warp
constexpr int kRowsPerThread = 2;
constexpr int kThreadBytes = kChunkBytes / 2;

struct HalveJob {
  PlanePair planes;
  Packing packing;
  int target_bytes, target_rows;
};

// A thread's chunk of one source row, between the last word of the chunk before and the first of the next.
using Words = uint32_t[6];

// The bytes from one sample to the next of its component, at a place in a row.
__device__ constexpr int step_at(Packing packing, int byte) {
  if (packing == Packing::Yuy2) return byte % 2 == 0 ? 2 : 4;
  if (packing == Packing::Uyvy) return byte % 2 == 0 ? 4 : 2;
  return packing == Packing::OneByte ? 1 : (packing == Packing::TwoBytes ? 2 : 4);
}

// Dot products pick the samples out of their words. With weights of 64 in place of a shift, the second byte
// of the sum is the mean.
constexpr uint32_t kQuarter = 64;
constexpr uint32_t kHalf = 128;

__device__ __forceinline__ uint32_t add_column(const Words& upper, const Words& lower, int word,
                                               uint32_t weights, uint32_t sum) {
  return __dp4a(upper[word], weights, __dp4a(lower[word], weights, sum));
}

// `first_channel` is that of the thread's first byte. Only three-byte pixels straddle threads.
template <Packing kPacking>
__device__ __forceinline__ uint32_t scaled_mean(const Words& upper, const Words& lower, int byte,
                                                int first_channel) {
  if constexpr (kPacking == Packing::ThreeBytes) {
    const int earliest = 4 + 2 * byte - 2;
    const int left = earliest % 4 + 2 - (first_channel + byte % 3) % 3;
    const uint64_t weights = uint64_t{kQuarter | kQuarter << 24} << 8 * left;
    return add_column(
        upper, lower, earliest / 4, static_cast<uint32_t>(weights),
        add_column(upper, lower, earliest / 4 + 1, static_cast<uint32_t>(weights >> 32), kHalf));
  }
  const int step = step_at(kPacking, byte);
  const int left = 4 + 2 * byte - byte % step;
  const int right = left + step;
  const uint32_t left_weight = kQuarter << left % 4 * 8;
  const uint32_t right_weight = kQuarter << right % 4 * 8;
  if (left / 4 == right / 4) return add_column(upper, lower, left / 4, left_weight | right_weight, kHalf);
  return add_column(upper, lower, left / 4, left_weight,
                    add_column(upper, lower, right / 4, right_weight, kHalf));
}

template <Packing kPacking>
__device__ __forceinline__ uint32_t target_word(const Words& upper, const Words& lower, int word,
                                                int first_channel) {
  if constexpr (kPacking == Packing::SixteenBits) {
    const auto pair_sum = [](uint32_t pair) { return (pair & 0xffff) + (pair >> 16); };
    const auto mean = [&](int index) { return (pair_sum(upper[index]) + pair_sum(lower[index]) + 2) / 4; };
    return mean(2 * word + 1) | mean(2 * word + 2) << 16;
  } else {
    const auto mean = [&](int byte) {
      return scaled_mean<kPacking>(upper, lower, 4 * word + byte, first_channel);
    };
    return __byte_perm(__byte_perm(mean(0), mean(1), 0x51), __byte_perm(mean(2), mean(3), 0x51), 0x5410);
  }
}

// Reading whole pixels instead, 48 bytes a thread, would scatter the stores.
template <Packing kPacking, bool kAligned>
__device__ __forceinline__ void load_words(const uint8_t* address, bool is_first, int remaining,
                                           Words& words) {
  const uint4 chunk = load_chunk<kAligned>(address, remaining);
  const bool is_last = remaining <= kChunkBytes;
  const auto* around = reinterpret_cast<const uint32_t*>(address);
  const bool straddles = kPacking == Packing::ThreeBytes;
  words[0] = straddles && !is_first ? __ldg(around - 1) : 0;
  words[1] = chunk.x;
  words[2] = chunk.y;
  words[3] = chunk.z;
  words[4] = chunk.w;
  words[5] = straddles && !is_last ? __ldg(around + 4) : 0;
}

template <Packing kPacking, bool kAligned>
__device__ __forceinline__ void halve_chunks(const HalveJob& job, int first_byte, int first_row) {
  const int remaining = job.target_bytes - first_byte;
  const Rows source = job.planes.source.from(2 * first_byte, 0);
  Words words[2 * kRowsPerThread];
#pragma unroll
  for (int row = 0; row < 2 * kRowsPerThread; ++row) {
    load_words<kPacking, kAligned>(source.row(2 * min(first_row + row / 2, job.target_rows - 1) + row % 2),
                                   first_byte == 0, 2 * remaining, words[row]);
  }
  const int channel = static_cast<int>(static_cast<unsigned>(first_byte) % 3);
  uint2 means[kRowsPerThread];
#pragma unroll
  for (int row = 0; row < kRowsPerThread; ++row) {
    means[row] = {target_word<kPacking>(words[2 * row], words[2 * row + 1], 0, channel),
                  target_word<kPacking>(words[2 * row], words[2 * row + 1], 1, channel)};
  }
#pragma unroll
  for (int row = 0; row < kRowsPerThread; ++row) {
    store_eight(job.planes.target.row(min(first_row + row, job.target_rows - 1)) + first_byte, means[row],
                remaining);
  }
}

template <bool kAligned>
struct HalveStage : Stage<kBlockRows * kWarpSize> {
  __device__ static void run(const PlaneJobs<HalveJob>& jobs) {
    const HalveJob& job = jobs.job();
    const BlockPlace place = jobs.place();
    const int byte = (place.column * kWarpSize + static_cast<int>(threadIdx.x)) * kThreadBytes;
    const int row = (place.row * kBlockRows + static_cast<int>(threadIdx.y)) * kRowsPerThread;
    if (byte >= job.target_bytes || row >= job.target_rows) return;
    const Packing packing = job.packing;
    if (packing == Packing::OneByte) return halve_chunks<Packing::OneByte, kAligned>(job, byte, row);
    if (packing == Packing::TwoBytes) return halve_chunks<Packing::TwoBytes, kAligned>(job, byte, row);
    if (kAligned && packing == Packing::ThreeBytes)
      return halve_chunks<Packing::ThreeBytes, true>(job, byte, row);
    if (packing == Packing::FourBytes) return halve_chunks<Packing::FourBytes, kAligned>(job, byte, row);
    if (packing == Packing::Yuy2) return halve_chunks<Packing::Yuy2, kAligned>(job, byte, row);
    if (packing == Packing::Uyvy) return halve_chunks<Packing::Uyvy, kAligned>(job, byte, row);
    halve_chunks<Packing::SixteenBits, kAligned>(job, byte, row);
  }
};

}  // namespace

bool halve_on_gpu(const Plan& plan, const Frame& frame, Stream& stream) {
  const bool aligned = sources_aligned(frame);
  if (!aligned && plan.planes[0].halving == Packing::ThreeBytes) return false;
  PlaneJobs<HalveJob> jobs;
  for (const PlanePlan& plane : plan.planes) {
    const int bytes = plane.columns.length() * plan.sample_bytes;
    jobs.add({{}, plane.halving.value_or(Packing::OneByte), bytes, plane.rows.length()},
             divide_up(bytes, kWarpSize * kThreadBytes),
             divide_up(plane.rows.length(), kBlockRows * kRowsPerThread));
  }
  launch(stream, aligned ? kernel_of<HalveStage<true>>() : kernel_of<HalveStage<false>>(),
         {jobs.blocks(), dim3(kWarpSize, kBlockRows)}, jobs.bound_to(frame));
  return true;
}

}  // namespace cudaimage::scaling
