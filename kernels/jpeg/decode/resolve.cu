// Follows the true path from tile to tile. One block does it, a thread for each tile.
#include "kernels/core/block.cuh"
#include "kernels/jpeg/decode/stages.hpp"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kThreads = 512;

// A path nearly always enters a tile at one of its first nodes, whose exits are kept in shared memory.
constexpr unsigned kNearNodes = 16;

struct ResolverMemory {
  uint32_t near_exits[kNearNodes][kThreads];
  uint32_t exits[2][kThreads];
  uint32_t warp_totals[kThreads / kWarpSize];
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
  uint32_t entry = threadIdx.x == 0 ? first_entry : first_node;
  uint32_t exit = exit_from(entry);
  bool changed = true;
  for (unsigned step = 0;; ++step) {
    memory.exits[step % 2][threadIdx.x] = exit;
    if (!__syncthreads_or(changed)) return entry;
    const uint32_t offered = threadIdx.x == 0 ? first_entry : memory.exits[step % 2][threadIdx.x - 1];
    changed = exists && offered != entry;
    if (changed) exit = exit_from(entry = offered);
  }
}

__global__ void __launch_bounds__(kThreads) resolve_path(const __grid_constant__ ScanJob job) {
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
    reached = {memory.exits[0][kThreads - 1], reached.blocks + blocks.total};
    __syncthreads();
  }
}

}  // namespace

void add_path_resolution(KernelChain& chain, const ScanJob& job) {
  chain.add(resolve_path, {1, kThreads}, job);
}

}  // namespace cudaimage::jpeg
