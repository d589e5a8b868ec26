// NPP as a peer. CUDAIMAGE_HAVE_NPP is 0 where the toolkit lacks it.
#pragma once

#if CUDAIMAGE_HAVE_NPP
#include <npp.h>

#include <string>

#include "kernels/core/error.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage::bench {

inline void check_npp(NppStatus status, const char* call) {
  if (status < NPP_SUCCESS)
    throw std::runtime_error(std::string(call) + " failed: " + std::to_string(status));
}

inline NppStreamContext npp_context(const Stream& stream) {
  cudaDeviceProp gpu{};
  check_cuda(cudaGetDeviceProperties(&gpu, 0), "cudaGetDeviceProperties");
  NppStreamContext context{};
  context.hStream = stream.handle();
  context.nMultiProcessorCount = gpu.multiProcessorCount;
  context.nMaxThreadsPerMultiProcessor = gpu.maxThreadsPerMultiProcessor;
  context.nMaxThreadsPerBlock = gpu.maxThreadsPerBlock;
  context.nSharedMemPerBlock = gpu.sharedMemPerBlock;
  context.nCudaDevAttrComputeCapabilityMajor = gpu.major;
  context.nCudaDevAttrComputeCapabilityMinor = gpu.minor;
  context.nStreamFlags = cudaStreamNonBlocking;
  return context;
}

}  // namespace cudaimage::bench
#endif
