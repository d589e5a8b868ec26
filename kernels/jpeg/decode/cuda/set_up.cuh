// What the first kernel of a scan does for the later ones.
#pragma once

#include "kernels/core/block.cuh"
#include "kernels/jpeg/decode/cuda/scan_job.hpp"

namespace cudaimage::jpeg {

inline constexpr unsigned kGroupThreads = kGroupStretches * kWarpSize;

// It has blocks for this alone, so that no other block waits for the bus on its account.
inline constexpr unsigned kVariableVectors = sizeof(ScanVariables) / sizeof(uint4);
inline constexpr unsigned kSetUpBlocks = divide_up(kVariableVectors, kGroupThreads);

// The tables of pairs that the scan lacks need not cross the bus.
__device__ inline bool is_used(const ScanJob& job, uint32_t offset) {
  constexpr uint32_t kCodes = offsetof(ScanVariables, codes);
  constexpr uint32_t kMultiSymbol = kCodes + offsetof(CodeStorage, multi_symbol),
                     kSearches = kCodes + offsetof(CodeStorage, searches);
  if (offset < kMultiSymbol) return offset < kCodes + job.lookup_bytes();
  if (offset < kSearches)
    return job.multi_symbol_below > 0 && offset < kMultiSymbol + job.pair_count * CodeTables::kTableBytes;
  return offset < kSearches + 2 * job.pair_count * sizeof(CodeSearch);
}

__device__ inline void set_up(const ScanJob& job) {
  const unsigned thread = blockIdx.x * kGroupThreads + threadIdx.x;
  if (thread < kVariableVectors && is_used(job, thread * sizeof(uint4))) {
    reinterpret_cast<uint4*>(job.variables)[thread] =
        reinterpret_cast<const uint4*>(job.pinned_variables)[thread];
  }
  for (unsigned index = thread; index < job.strip_state_count(); index += kSetUpBlocks * kGroupThreads) {
    job.strip_states[index] = 0;
  }
}

}  // namespace cudaimage::jpeg
