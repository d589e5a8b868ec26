#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>

#include "cudaimage/types.hpp"

namespace cudaimage {

// A failed CUDA call. what() names the call and the cause.
class CudaError : public std::runtime_error {
 public:
  CudaError(cudaError_t code, const char* call);
  bool out_of_memory() const { return code_ == cudaErrorMemoryAllocation; }

 private:
  cudaError_t code_;
};

inline void check_cuda(cudaError_t code, const char* call) {
  if (code != cudaSuccess) throw CudaError(code, call);
}

}  // namespace cudaimage
