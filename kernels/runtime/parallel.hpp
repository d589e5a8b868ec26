#pragma once

#include "kernels/runtime/interruption.hpp"

namespace cudaimage {

// Calls work(begin, end) on ranges that cover [0, count), on all cores, and returns when they are done.
// A range holds `grain` items, but for the last. An exception from `work` reaches the caller, and so does an
// interruption between two ranges.
void parallel_for(int count, int grain, const std::function<void(int begin, int end)>& work);

}  // namespace cudaimage

// Compiles a CPU loop for AVX2 as well, and picks when the library loads. ThreadSanitizer is not up by then.
// GCC ends the process if such a function throws.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define CUDAIMAGE_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define CUDAIMAGE_VECTORIZED
#endif
