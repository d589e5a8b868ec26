#include "kernels/jpeg/encode/cuda/coefficients.hpp"

#include "kernels/jpeg/encode/cuda/transform.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg::encoder {
namespace {

struct QuantizeAsLibjpeg : Stage<kTileBlocks, kTilesPerMultiprocessor> {
  __device__ static void run(const Frame& frame, const Tiling& tiling, const CodingTables* tables) {
    __shared__ CodingTables shared_tables;
    load_tables(shared_tables, tables);
    __syncthreads();

    const BlockPlace place = place_block(frame, tiling, blockIdx.x);
    if (!place.coded || !place.has_samples) return;
    Block block;
    transform_block(frame, place, shared_tables.slots[table_slot(place.component)], block);
    const auto pair = [&](int index) { return __byte_perm(block[index], block[index + 1], 0x5410); };
    uint4* vectors = stored_block(frame, place);
#pragma unroll
    for (int first = 0; first < kBlockSize; first += kVectorCoefficients)
      vectors[first / kVectorCoefficients] = {pair(first), pair(first + 2), pair(first + 4), pair(first + 6)};
  }
};

struct QuantizeWithTrellis : Stage<kTileBlocks, kTilesPerMultiprocessor> {
  __device__ static void run(const Frame& frame, const Tiling& tiling, const TrellisTables& tables) {
    __shared__ TrellisTables shared_tables;
    load_tables(shared_tables, &tables);
    __syncthreads();

    const BlockPlace place = place_block(frame, tiling, blockIdx.x);
    if (!place.coded || !place.has_samples) return;
    Block samples;
    load_samples(frame, place, samples);
    uint4* vectors = stored_block(frame, place);
#pragma unroll
    for (int index = 0; index < kBlockSize / kVectorCoefficients; ++index) vectors[index] = {};
    quantize_perceptually(samples, shared_tables.components[place.component],
                          reinterpret_cast<int16_t*>(vectors));
  }
};

}  // namespace

void quantize_as_libjpeg(const Frame& frame, const CodingTables* tables, Stream& stream) {
  const Tiling tiling(frame, 0);
  launch(stream, kernel_of<QuantizeAsLibjpeg>(), {dim3(tiling.tile_count), dim3(kTileBlocks)}, frame, tiling,
         tables);
}

void quantize_with_trellis(const Frame& frame, const TrellisTables& tables, Stream& stream) {
  const Tiling tiling(frame, 0);
  launch(stream, kernel_of<QuantizeWithTrellis>(), {dim3(tiling.tile_count), dim3(kTileBlocks)}, frame,
         tiling, tables);
}

}  // namespace cudaimage::jpeg::encoder
