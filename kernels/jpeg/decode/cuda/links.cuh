// What both ways of linking candidates share.
#pragma once

#include "kernels/core/block.cuh"
#include "kernels/jpeg/decode/cuda/scan_job.hpp"

namespace cudaimage::jpeg {

// The piece after the last one in the interval of `piece`; 0 past the scan.
__device__ inline uint32_t end_of_interval(const ScanJob& job, uint32_t piece, uint32_t piece_count) {
  if (piece >= piece_count) return 0;
  const Interval interval = job.intervals[job.piece_intervals[piece]];
  return interval.first_piece + job.pieces_for(interval.bits);
}

// The tiles and the stages that have not begun then find nothing to do.
__device__ inline void leave_to_the_cpu(const ScanJob& job) {
  *job.piece_count = 0;
  job.requests->add(Finding::NeedsCpu);
}

// Follows the links of a tile to its end, doubling their reach in each step. Each thread has a node, whose
// link it has put into `links`, and whose interval ends before `end_piece`.
__device__ inline void find_tile_exits(const ScanJob& job, Link* links, uint32_t end_piece) {
  const uint32_t nodes = job.tile_nodes(), first_node = blockIdx.x * nodes;
  Link exit = links[threadIdx.x];
  // Blocks are counted from the start of an interval, so only the one that goes on past the tile counts.
  if (end_piece <= (blockIdx.x + 1) * kTilePieces) links[threadIdx.x].blocks = exit.blocks = 0;
  for (uint32_t reach = 1; reach < kTilePieces; reach *= 2) {
    __syncthreads();
    if (exit.node - first_node < nodes) {
      const Link onward = links[exit.node - first_node];
      exit = {onward.node, exit.blocks + onward.blocks};
    }
    __syncthreads();
    links[threadIdx.x] = exit;
  }
  job.exits[first_node + threadIdx.x] = exit;
}

}  // namespace cudaimage::jpeg
