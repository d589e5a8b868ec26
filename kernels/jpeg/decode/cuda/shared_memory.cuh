#pragma once

#include "kernels/core/block.cuh"
#include "kernels/jpeg/decode/cuda/scan_job.hpp"

namespace cudaimage::jpeg {

// Hands out a kernel's dynamic shared memory. The tables come first, so their address is a constant.
class SharedMemory {
 public:
  // Starts loading the tables. They are there after the next barrier.
  __device__ explicit SharedMemory(const ScanJob& job)
      : tables_{dynamic_shared<uint16_t>(), job.variables->codes.searches},
        next_(dynamic_shared<uint8_t>() + job.lookup_bytes()) {
    const auto* lookups = reinterpret_cast<const uint4*>(job.variables->codes.lookups);
#pragma unroll 4
    for (unsigned index = threadIdx.x; index < job.lookup_bytes() / sizeof(uint4); index += blockDim.x) {
      dynamic_shared<uint4>()[index] = __ldg(lookups + index);
    }
  }

  __device__ const CodeTables& tables() const { return tables_; }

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
  CodeTables tables_;
  uint8_t* next_;
};

}  // namespace cudaimage::jpeg
