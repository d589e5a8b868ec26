#include "kernels/jpeg/encode/cuda/coefficients.hpp"

#include "kernels/jpeg/encode/cuda/transform.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg::encoder {
namespace {

// The blocks go through shared memory, so that whole lines cross the bus.
struct TransformTile : Stage<kTileBlocks, kTilesPerMultiprocessor> {
  __device__ static void run(const Frame& frame, const Tiling& tiling, const CodingTables* tables,
                             unsigned* pairs) {
    constexpr std::array<uint8_t, kBlockSize> kOrder = kZigzag;
    constexpr int kPairsPerBlock = kBlockSize / 2;
    __shared__ CodingTables shared_tables;
    __shared__ unsigned staged[kTileBlocks][kPairsPerBlock + 1];  // padded against bank conflicts
    load_tables(shared_tables, tables);
    __syncthreads();

    const BlockPlace place = place_block(frame, tiling, blockIdx.x);
    Block block;
    transform_block(frame, place, shared_tables.slots[table_slot(place.component)], block);
#pragma unroll
    for (int index = 0; index < kBlockSize; ++index) {
      reinterpret_cast<int16_t*>(staged[place.order])[kOrder[index]] = static_cast<int16_t>(block[index]);
    }
    __syncthreads();

    const int lead_in = tiling.lead_in_mcu(blockIdx.x);
    const int blocks_per_mcu = frame.blocks_per_mcu();
    const int end = min(frame.mcu_count() - lead_in, tiling.mcus_held) * blocks_per_mcu;
    const int pair = threadIdx.x % kPairsPerBlock;
    for (int order = blocks_per_mcu + threadIdx.x / kPairsPerBlock; order < end;
         order += kTileBlocks / kPairsPerBlock) {
      pairs[(int64_t{lead_in} * blocks_per_mcu + order) * kPairsPerBlock + pair] = staged[order][pair];
    }
  }
};

}  // namespace

void compute_coefficients(const Frame& frame, const CodingTables* tables, int16_t* coefficients,
                          Stream& stream) {
  const Tiling tiling(frame, 0);
  launch(stream, kernel_of<TransformTile>(), {dim3(tiling.tile_count), dim3(kTileBlocks)}, frame, tiling,
         tables, reinterpret_cast<unsigned*>(coefficients));
}

}  // namespace cudaimage::jpeg::encoder
