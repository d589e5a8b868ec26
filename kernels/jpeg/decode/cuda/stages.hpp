// The GPU decoder's stages.
#pragma once

#include "kernels/jpeg/decode/cuda/progressive_job.hpp"
#include "kernels/runtime/launch.hpp"

namespace cudaimage::jpeg {

// `to` is aligned, and takes whole vectors of 16 bytes.
void launch_fetch(Stream& stream, uint8_t* to, std::span<const uint8_t> pinned);

// These find where the blocks of a scan start, in this order.
void launch_unstuffing(Stream& stream, const ScanJob& job, uint32_t byte_count);
void launch_candidate_search(Stream& stream, const ScanJob& job);
void launch_trail_search(Stream& stream, const ScanJob& job);  // in place of the one above
void launch_path_resolution(Stream& stream, const ScanJob& job);
void launch_block_indexing(Stream& stream, const ScanJob& job);

inline void launch_block_search(Stream& stream, const ScanJob& job, uint32_t byte_count) {
  launch_unstuffing(stream, job, byte_count);
  (job.by_trails ? launch_trail_search : launch_candidate_search)(stream, job);
  launch_path_resolution(stream, job);
  launch_block_indexing(stream, job);
}

// This one stands in for all four.
void launch_short_intervals(Stream& stream, const ScanJob& job, uint32_t byte_count);

// One of these follows.
void launch_block_decoding(Stream& stream, const ScanJob& job, int precision);
void launch_lossless_samples(Stream& stream, const ScanJob& job, const Scan& scan, const Frame& frame);
void launch_first_ac_scan(Stream& stream, const ScanJob& job, const AcScan& scan, uint32_t* unit_blocks,
                          bool follows_a_refinement, Findings* findings);
// A refinement needs only the unstuffing before it.
void launch_dc_scan(Stream& stream, const ScanJob& job, const DcScan& scan, Findings* findings);

void launch_refinement_start(Stream& stream, const RefinementStep& step);
void launch_refinement_step(Stream& stream, const RefinementStep& step);
// In place of all the above for a progressive file. It asks for Attempt::Thorough at any damage.
void launch_serial_scans(Stream& stream, const SerialJob& job);
void launch_progressive_output(Stream& stream, const ProgressiveOutput& output, const Frame& frame);

}  // namespace cudaimage::jpeg
