#pragma once

#include "kernels/core/block.cuh"
#include "kernels/jpeg/decode/cuda/scan_job.hpp"

namespace cudaimage::jpeg {

// Hands out a kernel's dynamic shared memory. Take the tables first, so that their address is a constant.
class SharedMemory {
 public:
  template <class T>
  CUDAIMAGE_HOST_DEVICE static uint32_t bytes_for(uint32_t count) {
    return round_up<uint32_t>(count * sizeof(T), sizeof(uint4));
  }

  template <class T>
  __device__ T* take(uint32_t count) {
    T* taken = reinterpret_cast<T*>(next_);
    next_ += bytes_for<T>(count);
    return taken;
  }

 private:
  uint8_t* next_ = dynamic_shared<uint8_t>();
};

// They take ScanJob::lookup_bytes, and are there after the next barrier.
__device__ inline CodeTables load_code_tables(const ScanJob& job, SharedMemory& shared) {
  const uint32_t vectors = job.lookup_bytes() / sizeof(uint4);
  const auto* lookups = reinterpret_cast<const uint4*>(job.variables->codes.lookups);
  uint4* loaded = shared.take<uint4>(vectors);
#pragma unroll 4
  for (unsigned index = threadIdx.x; index < vectors; index += blockDim.x)
    loaded[index] = __ldg(lookups + index);
  return {reinterpret_cast<const uint16_t*>(loaded), job.variables->codes.searches};
}

}  // namespace cudaimage::jpeg
