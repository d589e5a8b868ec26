#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#define CUDAIMAGE_HOST_DEVICE __host__ __device__ __forceinline__

// For code that host compilers see too.
#ifdef __CUDA_ARCH__
#define CUDAIMAGE_UNROLL _Pragma("unroll")
#else
#define CUDAIMAGE_UNROLL
#endif

namespace cudaimage {

template <class T>
CUDAIMAGE_HOST_DEVICE constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
CUDAIMAGE_HOST_DEVICE constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

template <class T>
CUDAIMAGE_HOST_DEVICE constexpr T clamp(T value, T low, T high) {
  return value < low ? low : (value > high ? high : value);
}

CUDAIMAGE_HOST_DEVICE bool is_aligned(const void* pointer, unsigned bytes) {
  return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

}  // namespace cudaimage
