// How kernels read and hold samples.
#pragma once

#include <cuda_runtime.h>

#include "kernels/median/job.hpp"

namespace cudaimage {

// Two 16-bit samples in a register. Hopper compares both in one instruction; no GPU does so for four bytes.
struct SamplePair {
  uint32_t bits;

  friend __device__ __forceinline__ SamplePair lesser(SamplePair a, SamplePair b) {
    return {__vminu2(a.bits, b.bits)};
  }
  friend __device__ __forceinline__ SamplePair greater(SamplePair a, SamplePair b) {
    return {__vmaxu2(a.bits, b.bits)};
  }
  friend __device__ __forceinline__ SamplePair operator^(SamplePair a, SamplePair b) {
    return {a.bits ^ b.bits};
  }
};

// Like border_position(), but always inside the line. Kernels load without a test and put black in
// afterwards: a load under a condition costs several times the address arithmetic.
__device__ __forceinline__ int readable_position(int position, int length, Border border) {
  return border_position(position, length, border == Border::Zero ? Border::Replicate : border);
}

__device__ __forceinline__ bool is_outside(int position, int length) {
  return static_cast<unsigned>(position) >= static_cast<unsigned>(length);
}

// The sample `row` rows below `top`, in one instruction. The compiler makes five of the plain line.
template <class Sample>
__device__ __forceinline__ Sample* sample_below(uint8_t* top, int row, ptrdiff_t stride) {
#ifdef __CUDA_ARCH__
  Sample* sample = nullptr;
  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(sample) : "r"(row), "r"(static_cast<int>(stride)), "l"(top));
  __builtin_assume(__isGlobal(sample));
  return sample;
#else
  return reinterpret_cast<Sample*>(top + row * stride);
#endif
}

}  // namespace cudaimage
