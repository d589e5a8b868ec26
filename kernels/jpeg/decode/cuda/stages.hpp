// The GPU decoder's stages.
#pragma once

#include "kernels/jpeg/decode/cuda/progressive_job.hpp"
#include "kernels/runtime/launch.hpp"

namespace cudaimage::jpeg {

// `to` is aligned, and takes whole vectors of 16 bytes.
void add_fetch(KernelChain& chain, uint8_t* to, std::span<const uint8_t> pinned);

// These find where the blocks of a scan start, in this order.
void add_unstuffing(KernelChain& chain, const ScanJob& job, uint32_t byte_count);
void add_candidate_search(KernelChain& chain, const ScanJob& job);
void add_trail_search(KernelChain& chain, const ScanJob& job);  // in place of the one above
void add_path_resolution(KernelChain& chain, const ScanJob& job);
void add_block_indexing(KernelChain& chain, const ScanJob& job);

inline void add_block_search(KernelChain& chain, const ScanJob& job, uint32_t byte_count) {
  add_unstuffing(chain, job, byte_count);
  (job.by_trails ? add_trail_search : add_candidate_search)(chain, job);
  add_path_resolution(chain, job);
  add_block_indexing(chain, job);
}

// This one stands in for all four.
void add_short_intervals(KernelChain& chain, const ScanJob& job, uint32_t byte_count);

// One of these follows.
void add_block_decoding(KernelChain& chain, const ScanJob& job, int precision);
void add_lossless_samples(KernelChain& chain, const ScanJob& job, const Scan& scan, const Frame& frame);
void add_first_ac_scan(KernelChain& chain, const ScanJob& job, const AcScan& scan, uint32_t* unit_blocks,
                       bool follows_a_refinement, Findings* findings);
// A refinement needs only the unstuffing before it.
void add_dc_scan(KernelChain& chain, const ScanJob& job, const DcScan& scan, Findings* findings);

void add_refinement_start(KernelChain& chain, const RefinementStep& step);
void add_refinement_step(KernelChain& chain, const RefinementStep& step);
void add_progressive_output(KernelChain& chain, const ProgressiveOutput& output, const Frame& frame);

}  // namespace cudaimage::jpeg
