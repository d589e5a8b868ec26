#include "kernels/jpeg/encode/cuda/optimize.hpp"
#include "kernels/jpeg/encode/cuda/symbols.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg::encoder {
namespace {

// The scan transforms every block again, which is cheaper than keeping the coefficients.
struct CountTileSymbols : Stage<kTileBlocks, kTilesPerMultiprocessor> {
  __device__ static void run(const Frame& frame, const Tiling& tiling, const CodingTables* tables,
                             SymbolCounts* counts) {
    static_assert(kEntryCount == kTileBlocks);
    __shared__ CodingTables shared_tables;
    __shared__ int dc_values[kTileBlocks];
    __shared__ unsigned tile_counts[kTableSlots][kEntryCount];
    load_tables(shared_tables, tables);
    for (auto& slot_counts : tile_counts) slot_counts[threadIdx.x] = 0;
    __syncthreads();

    const BlockPlace place = place_block(frame, tiling, blockIdx.x);
    const int own_slot = table_slot(place.component);
    Block block;
    get_block(frame, place, shared_tables.slots[own_slot], block);
    block[0] = dc_difference(block[0], frame, tiling, place, dc_values);
    if (place.coded) {
      const int last = last_coefficient(block);
      for_each_symbol(block, last,
                      [&](int, int entry, int) { atomicAdd(&tile_counts[own_slot][entry], 1U); });
      atomicAdd(&tile_counts[own_slot][closing_entry(last)], 1U);
    }
    __syncthreads();

    for (int slot = 0; slot < kTableSlots; ++slot) {
      const unsigned long long count = tile_counts[slot][threadIdx.x];
      if (count > 0) atomicAdd(&counts->slots[slot][threadIdx.x], count);
    }
  }
};

}  // namespace

void count_symbols(const Frame& frame, const Tiling& tiling, const CodingTables* tables, SymbolCounts* counts,
                   Stream& stream) {
  stream.fill(counts, 0, sizeof *counts);
  launch(stream, kernel_of<CountTileSymbols>(), {dim3(tiling.tile_count), dim3(kTileBlocks)}, frame, tiling,
         tables, counts);
}

}  // namespace cudaimage::jpeg::encoder
