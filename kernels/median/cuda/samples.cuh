// How kernels read and hold samples.
#pragma once

#include <cuda_runtime.h>

#include "kernels/median/job.hpp"

namespace cudaimage {

// Two 16-bit samples in a register. Hopper compares both in one instruction; no GPU does so for four bytes.
//
// Comparisons keep the integer unit busy while the multiplier idles. kBalanced moves some of the work over,
// at the price of more instructions and registers.
template <bool kBalanced>
struct SamplePair {
  uint32_t bits;

  friend __device__ __forceinline__ SamplePair lesser(SamplePair a, SamplePair b) {
    return {__vminu2(a.bits, b.bits)};
  }
  friend __device__ __forceinline__ SamplePair greater(SamplePair a, SamplePair b) {
    return {__vmaxu2(a.bits, b.bits)};
  }
  friend __device__ __forceinline__ SamplePair greater_beside(SamplePair a, SamplePair b, SamplePair least) {
    return kBalanced ? SamplePair{add_times(a.bits + b.bits, least.bits, -1)} : greater(a, b);
  }
  friend __device__ __forceinline__ SamplePair middle_beside(SamplePair a, SamplePair b, SamplePair c,
                                                             SamplePair least, SamplePair greatest) {
    if (!kBalanced) return {a.bits ^ b.bits ^ c.bits ^ least.bits ^ greatest.bits};
    return {add_times(add_times(add_times(a.bits + b.bits, c.bits, 1), least.bits, -1), greatest.bits, -1)};
  }

 private:
  // blockDim.z is 1. The compiler cannot know that, so it has to multiply.
  static __device__ __forceinline__ uint32_t add_times(uint32_t sum, uint32_t term, int sign) {
    const uint32_t factor = sign * blockDim.z;
#ifdef __CUDA_ARCH__
    asm("mad.lo.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(term), "r"(factor));  // or it factors the terms out
    return sum;
#else
    return sum + term * factor;
#endif
  }
};

struct SingleSample {
  uint32_t value;

  friend __device__ __forceinline__ SingleSample lesser(SingleSample a, SingleSample b) {
    return {min(a.value, b.value)};
  }
  friend __device__ __forceinline__ SingleSample greater(SingleSample a, SingleSample b) {
    return {max(a.value, b.value)};
  }
  friend __device__ __forceinline__ SingleSample greater_beside(SingleSample a, SingleSample b,
                                                                SingleSample) {
    return greater(a, b);
  }
  friend __device__ __forceinline__ SingleSample middle_beside(SingleSample a, SingleSample b, SingleSample c,
                                                               SingleSample least, SingleSample greatest) {
    return {a.value ^ b.value ^ c.value ^ least.value ^ greatest.value};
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

}  // namespace cudaimage
