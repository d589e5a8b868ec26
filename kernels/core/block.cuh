// What the threads of one block do together.
#pragma once

#include <cuda_runtime.h>

namespace cudaimage {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xffffffffU;

// LaunchShape::shared_bytes of memory, aligned to 16.
template <class T>
__device__ __forceinline__ T* dynamic_shared() {
#ifdef CUDAIMAGE_EMULATED
  return static_cast<T*>(emulator::dynamic_shared_memory());
#else
  extern __shared__ uint4 dynamic_shared_words[];
  return reinterpret_cast<T*>(dynamic_shared_words);
#endif
}

// The sums are for one-dimensional blocks of whole warps, and every thread takes part.
template <class T>
__device__ __forceinline__ T warp_inclusive_sum(T value) {
#pragma unroll
  for (unsigned distance = 1; distance < kWarpSize; distance *= 2) {
    const T below = __shfl_up_sync(kWholeWarp, value, distance);
    if (threadIdx.x % kWarpSize >= distance) value += below;
  }
  return value;
}

template <class T>
struct BlockSum {
  T before;  // of the threads below this one
  T total;
};

// `warp_totals` is shared memory for one T a warp. Synchronise the block before it is used again.
template <class T>
__device__ __forceinline__ BlockSum<T> block_sum(T value, T* warp_totals) {
  const unsigned lane = threadIdx.x % kWarpSize;
  const unsigned warp = threadIdx.x / kWarpSize;
  const T in_warp = warp_inclusive_sum(value);
  if (lane == kWarpSize - 1) warp_totals[warp] = in_warp;
  __syncthreads();
  const T of_warps = warp_inclusive_sum(lane < blockDim.x / kWarpSize ? warp_totals[lane] : T{0});
  const T through_warp = __shfl_sync(kWholeWarp, of_warps, static_cast<int>(warp));
  return {through_warp - warp_totals[warp] + in_warp - value,
          __shfl_sync(kWholeWarp, of_warps, kWarpSize - 1)};
}

// True in the last of `blocks` to get here, which then sees what the others have written.
__device__ __forceinline__ bool arrives_last(unsigned& arrivals, unsigned blocks) {
  __threadfence();
  __syncthreads();
  const bool last = __syncthreads_or(threadIdx.x == 0 && atomicAdd(&arrivals, 1) == blocks - 1);
  if (last) __threadfence();
  return last;
}

}  // namespace cudaimage
