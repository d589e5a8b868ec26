// The mean of 2x2 blocks, which needs no tables and runs at the speed of memory.
#include "kernels/downscale/planes.cuh"

namespace cudaimage::scaling {
namespace {

constexpr int kThreads = 256;
constexpr int kRowsPerThread = 2;

struct HalveJob {
  PlanePair planes;
  Packing packing;
  int target_bytes, target_rows;
  unsigned threads_per_row;
};

// A thread reads whole pairs of pixels, in 16-byte chunks.
CUDAIMAGE_HOST_DEVICE constexpr int chunks_per_thread(Packing packing) {
  return packing == Packing::ThreeBytes ? 3 : 1;
}

// The bytes from one sample to the next of its component, at a place in a row.
__device__ constexpr int step_at(Packing packing, int byte) {
  if (packing == Packing::Yuy2) return byte % 2 == 0 ? 2 : 4;
  if (packing == Packing::Uyvy) return byte % 2 == 0 ? 4 : 2;
  if (packing == Packing::ThreeBytes) return 3;
  return packing == Packing::OneByte ? 1 : (packing == Packing::TwoBytes ? 2 : 4);
}

// The mean for one target byte, in the second byte of the result: dot products pick the samples out of
// their words, with a weight of 64 in place of a shift.
template <Packing kPacking>
__device__ __forceinline__ uint32_t scaled_mean(const uint32_t* upper, const uint32_t* lower, int byte) {
  const int step = step_at(kPacking, byte);
  const int left = byte / step * 2 * step + byte % step;
  const int right = left + step;
  const auto add = [&](int word, uint32_t weights, uint32_t sum) {
    return __dp4a(upper[word], weights, __dp4a(lower[word], weights, sum));
  };
  const uint32_t left_weight = 64U << left % 4 * 8;
  const uint32_t right_weight = 64U << right % 4 * 8;
  if (left / 4 == right / 4) return add(left / 4, left_weight | right_weight, 128);
  return add(left / 4, left_weight, add(right / 4, right_weight, 128));
}

template <Packing kPacking>
__device__ __forceinline__ uint32_t target_word(const uint32_t* upper, const uint32_t* lower, int word) {
  if constexpr (kPacking == Packing::SixteenBits) {
    const auto pair_sum = [](uint32_t pair) { return (pair & 0xffff) + (pair >> 16); };
    const auto mean = [&](int index) { return (pair_sum(upper[index]) + pair_sum(lower[index]) + 2) / 4; };
    return mean(2 * word) | mean(2 * word + 1) << 16;
  } else {
    const auto mean = [&](int byte) { return scaled_mean<kPacking>(upper, lower, 4 * word + byte); };
    return __byte_perm(__byte_perm(mean(0), mean(1), 0x51), __byte_perm(mean(2), mean(3), 0x51), 0x5410);
  }
}

template <Packing kPacking>
__device__ __forceinline__ void halve_group(const HalveJob& job, int group, int first_row) {
  constexpr int kChunks = chunks_per_thread(kPacking);
  const int first_byte = group * kChunks * 8;
  const int remaining = job.target_bytes - first_byte;
  const auto& [source, target] = job.planes;

  uint4 chunks[2 * kRowsPerThread][kChunks] = {};
#pragma unroll
  for (int row = 0; row < 2 * kRowsPerThread; ++row) {
    const uint8_t* from = source.data + (2 * first_row + row) * source.stride + 2 * first_byte;
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      if (8 * chunk < remaining && first_row + row / 2 < job.target_rows)
        chunks[row][chunk] = load_aligned_chunk(from + chunk * kChunkBytes);
    }
  }
#pragma unroll
  for (int row = 0; row < kRowsPerThread; ++row) {
    if (first_row + row >= job.target_rows) return;
    const auto* upper = reinterpret_cast<const uint32_t*>(chunks[2 * row]);
    const auto* lower = reinterpret_cast<const uint32_t*>(chunks[2 * row + 1]);
    uint8_t* to = target.data + (first_row + row) * target.stride + first_byte;
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      const uint2 means{target_word<kPacking>(upper, lower, 2 * chunk),
                        target_word<kPacking>(upper, lower, 2 * chunk + 1)};
      store_eight(to + 8 * chunk, means, remaining - 8 * chunk);
    }
  }
}

__global__ void __launch_bounds__(kThreads) halve_kernel(const __grid_constant__ PlaneJobs<HalveJob> jobs) {
  const HalveJob& job = jobs.job();
  const unsigned thread = jobs.block() * kThreads + threadIdx.x;
  const int group = static_cast<int>(thread % job.threads_per_row);
  const int row = static_cast<int>(thread / job.threads_per_row) * kRowsPerThread;
  if (row >= job.target_rows) return;
  switch (job.packing) {
    case Packing::OneByte:
      return halve_group<Packing::OneByte>(job, group, row);
    case Packing::TwoBytes:
      return halve_group<Packing::TwoBytes>(job, group, row);
    case Packing::ThreeBytes:
      return halve_group<Packing::ThreeBytes>(job, group, row);
    case Packing::FourBytes:
      return halve_group<Packing::FourBytes>(job, group, row);
    case Packing::Yuy2:
      return halve_group<Packing::Yuy2>(job, group, row);
    case Packing::Uyvy:
      return halve_group<Packing::Uyvy>(job, group, row);
    case Packing::SixteenBits:
      return halve_group<Packing::SixteenBits>(job, group, row);
  }
}

}  // namespace

bool halve_on_gpu(const Plan& plan, const Frame& frame, Stream& stream) {
  if (!sources_aligned(frame)) return false;
  PlaneJobs<HalveJob> jobs;
  for (const PlanePlan& plane : plan.planes) {
    const Packing packing = plane.halving.value_or(Packing::OneByte);
    const int bytes = plane.columns.length() * plan.sample_bytes;
    const int threads_per_row = divide_up(bytes, 8 * chunks_per_thread(packing));
    jobs.add({frame[jobs.count], packing, bytes, plane.rows.length(), static_cast<unsigned>(threads_per_row)},
             divide_up(threads_per_row * divide_up(plane.rows.length(), kRowsPerThread), kThreads));
  }
  launch(stream, halve_kernel, {jobs.blocks, kThreads}, jobs);
  return true;
}

}  // namespace cudaimage::scaling
