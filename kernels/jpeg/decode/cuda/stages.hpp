// The GPU decoder's stages, in the order in which they run.
#pragma once

#include "kernels/jpeg/decode/cuda/scan_job.hpp"
#include "kernels/runtime/launch.hpp"

namespace cudaimage::jpeg {

void add_unstuffing(KernelChain& chain, const ScanJob& job, uint32_t byte_count);
void add_candidate_search(KernelChain& chain, const ScanJob& job);
void add_path_resolution(KernelChain& chain, const ScanJob& job);
void add_block_indexing(KernelChain& chain, const ScanJob& job);
void add_block_decoding(KernelChain& chain, const ScanJob& job);

}  // namespace cudaimage::jpeg
