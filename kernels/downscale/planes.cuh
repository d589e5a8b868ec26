// What the scaling kernels share: one launch for all planes, and wide access to rows at any address.
#pragma once

#include "kernels/core/block.cuh"
#include "kernels/core/launch.hpp"
#include "kernels/downscale/scaler.hpp"

namespace cudaimage::scaling {

// The planes' blocks follow each other in a one-dimensional grid.
template <class Job>
struct PlaneJobs {
  Job jobs[kMaxPlanes]{};
  unsigned first_block[kMaxPlanes] = {0, ~0U, ~0U};
  unsigned blocks = 0;
  int count = 0;

  Job& add(const Job& job, int job_blocks) {
    first_block[count] = blocks;
    blocks += job_blocks;
    return jobs[count++] = job;
  }

  __device__ int plane() const { return (blockIdx.x >= first_block[1]) + (blockIdx.x >= first_block[2]); }
  __device__ const Job& job() const { return jobs[plane()]; }
  __device__ unsigned block() const { return blockIdx.x - first_block[plane()]; }
};

inline constexpr int kChunkBytes = 16;

__device__ __forceinline__ uint4 load_aligned_chunk(const uint8_t* address) {
  return __ldg(reinterpret_cast<const uint4*>(address));
}

// The 16 bytes from `address`, of which at least one lies in the row. Those past `remaining` are arbitrary.
template <bool kAligned>
__device__ __forceinline__ uint4 load_chunk(const uint8_t* address, int remaining) {
  if constexpr (kAligned) return load_aligned_chunk(address);
  const int skip = static_cast<int>(reinterpret_cast<uintptr_t>(address) % kChunkBytes);
  const uint4 low = load_aligned_chunk(address - skip);
  const bool straddles = skip > 0 && remaining > kChunkBytes - skip;
  const uint4 high = straddles ? load_aligned_chunk(address - skip + kChunkBytes) : uint4{};
  uint32_t words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
  // Selects, since an index that is not constant would put the words in local memory.
#pragma unroll
  for (int index = 0; index < 6; ++index) words[index] = skip & 8 ? words[index + 2] : words[index];
#pragma unroll
  for (int index = 0; index < 5; ++index) words[index] = skip & 4 ? words[index + 1] : words[index];
  const auto word = [&](int index) { return __funnelshift_r(words[index], words[index + 1], 8 * skip); };
  return {word(0), word(1), word(2), word(3)};
}

// Writes the first `remaining` of eight bytes, or all of them.
__device__ __forceinline__ void store_eight(uint8_t* address, uint2 bytes, int remaining) {
  if (remaining >= 8 && is_aligned(address, 8)) {
    *reinterpret_cast<uint2*>(address) = bytes;
    return;
  }
#pragma unroll
  for (int index = 0; index < 8; ++index) {
    if (index < remaining)
      address[index] = static_cast<uint8_t>((index < 4 ? bytes.x : bytes.y) >> index % 4 * 8);
  }
}

inline bool sources_aligned(const Frame& frame) {
  uintptr_t bits = 0;
  for (const PlanePair& pair : frame)
    bits |= reinterpret_cast<uintptr_t>(pair.source.data) | pair.source.stride;
  return bits % kChunkBytes == 0;
}

}  // namespace cudaimage::scaling
