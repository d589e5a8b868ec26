// Follows the true path from tile to tile. One block does it, a thread for each tile.
#include "kernels/core/block.cuh"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kWarps = 16, kThreads = kWarps * kWarpSize;

// A path nearly always enters a tile at one of its first nodes, whose exits are kept in shared memory.
constexpr unsigned kNearNodes = 16;

struct ResolverMemory {
  uint32_t near_exits[kNearNodes][kThreads];
  uint32_t warp_exits[2][kWarps];
  uint32_t warp_totals[kWarps];
};

// Every tile assumes an entry, then takes the exit of the tile before it, until none changes. In a photograph
// all paths through a tile merge, and two steps do. A periodic scan may need a step for each tile.
__device__ uint32_t settle_entry(const ScanJob& job, uint32_t tile, bool exists, uint32_t first_entry,
                                 ResolverMemory& memory) {
  const uint32_t first_node = tile * job.tile_nodes();
  if (exists) {
    const auto* exit_pairs = reinterpret_cast<const uint4*>(job.exits + first_node);
#pragma unroll
    for (unsigned node = 0; node < kNearNodes; node += 2) {
      const uint4 pair = __ldg(exit_pairs + node / 2);
      memory.near_exits[node][threadIdx.x] = pair.x;
      memory.near_exits[node + 1][threadIdx.x] = pair.z;
    }
  }
  const auto exit_from = [&](uint32_t entry) {
    if (!exists || entry - first_node >= job.tile_nodes()) return entry;
    return entry - first_node < kNearNodes ? memory.near_exits[entry - first_node][threadIdx.x]
                                           : job.exits[entry].node;
  };
  const unsigned warp = threadIdx.x / kWarpSize, lane = threadIdx.x % kWarpSize;
  uint32_t entry = first_node, exit = exit_from(entry);
  uint32_t warp_entry = warp == 0 ? first_entry : first_node;
  for (unsigned step = 0;; ++step) {
    // A warp settles its own tiles first, which takes no barrier.
    bool warp_changed = step == 0;
    for (;; warp_changed = true) {
      const uint32_t from_below = __shfl_up_sync(kWholeWarp, exit, 1);
      const uint32_t offered = lane == 0 ? warp_entry : from_below;
      const bool changed = exists && offered != entry;
      if (changed) exit = exit_from(entry = offered);
      if (!__any_sync(kWholeWarp, changed)) break;
    }
    if (lane == kWarpSize - 1) memory.warp_exits[step % 2][warp] = exit;
    if (!__syncthreads_or(warp_changed)) return entry;
    if (warp > 0) warp_entry = memory.warp_exits[step % 2][warp - 1];
  }
}

struct ResolvePath : Stage<kThreads, 1> {
  __device__ static void run(const ScanJob& job) {
    __shared__ ResolverMemory memory;
    const uint32_t tile_count = divide_up(*job.piece_count, kTilePieces);
    Link reached{0, 0};
    for (uint32_t first_tile = 0; first_tile < tile_count; first_tile += kThreads) {
      const uint32_t tile = first_tile + threadIdx.x;
      const bool exists = tile < tile_count;
      const uint32_t entry = settle_entry(job, tile, exists, reached.node, memory);
      const bool enters = exists && entry < (tile + 1) * job.tile_nodes();
      const BlockSum<uint32_t> blocks = block_sum(enters ? job.exits[entry].blocks : 0, memory.warp_totals);
      if (exists) job.entries[tile] = {entry, reached.blocks + blocks.before};
      // Nothing changed in the last step, so both rows hold the same exits.
      reached = {memory.warp_exits[0][kWarps - 1], reached.blocks + blocks.total};
      __syncthreads();
    }
  }
};

}  // namespace

void launch_path_resolution(Stream& stream, const ScanJob& job) {
  launch(stream, kernel_of<ResolvePath>(), {1, kThreads}, job);
}

}  // namespace cudaimage::jpeg
