// What the scaling kernels share: one launch for all planes, and wide access to rows at any address.
#pragma once

#include "kernels/core/block.cuh"
#include "kernels/downscale/scaler.hpp"
#include "kernels/runtime/launch.hpp"

namespace cudaimage::scaling {

struct BlockPlace {
  int column, row;
};

// Each plane has a grid of blocks of its own size. They follow each other in a one-dimensional launch.
template <class Job>
class PlaneJobs {
 public:
  Job& add(const Job& job, int block_columns, int block_rows) {
    grids_[count_] = {blocks_, static_cast<unsigned>(block_columns), ~0U / block_columns};
    blocks_ += block_columns * block_rows;
    return jobs_[count_++] = job;
  }

  PlaneJobs bound_to(const Frame& frame) const {
    PlaneJobs bound = *this;
    for (int index = 0; index < count_; ++index) bound.jobs_[index].planes = frame[index];
    return bound;
  }

  Job& operator[](size_t plane) { return jobs_[plane]; }
  unsigned blocks() const { return blocks_; }

  __device__ const Job& job() const { return jobs_[plane()]; }

  __device__ BlockPlace place() const {
    const Grid& grid = grids_[plane()];
    const unsigned block = blockIdx.x - grid.first_block;
    unsigned row = __umulhi(block, grid.reciprocal);
    if (block - row * grid.columns >= grid.columns) ++row;
    return {static_cast<int>(block - row * grid.columns), static_cast<int>(row)};
  }

 private:
  struct Grid {
    unsigned first_block = ~0U;
    unsigned columns = 0, reciprocal = 0;
  };

  __device__ int plane() const {
    return (blockIdx.x >= grids_[1].first_block) + (blockIdx.x >= grids_[2].first_block);
  }

  Grid grids_[kMaxPlanes];
  unsigned blocks_ = 0;
  int count_ = 0;
  Job jobs_[kMaxPlanes]{};
};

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

}  // namespace cudaimage::scaling
