#include "kernels/jpeg/encode/cuda/scan.hpp"

#include "kernels/jpeg/encode/cuda/stuff.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg::encoder {
namespace {

struct TileMemory {
  CodingTables tables;
  alignas(16) unsigned words[kTileBufferBytes / 4];
  int dc_values[kTileBlocks];
  LayoutMemory layout;
  int tile;
};

// Unstuffed bits never reach device memory, nor do libjpeg's coefficients. The first tiles cross the bus
// while later ones are coded.
struct CodeScan : Stage<kTileBlocks, kTilesPerMultiprocessor> {
  __device__ static void run(const Frame& frame, const Tiling& tiling, const CodingTables* tables,
                             const Exchange& exchange, const ScanOutput& output) {
    __shared__ TileMemory memory;
    load_tables(memory.tables, tables);
    const int tile = take_tile(exchange, memory.tile);
    const BlockPlace place = place_block(frame, tiling, tile);
    const CodingTable& table = memory.tables.slots[table_slot(place.component)];
    Block block;
    get_block(frame, place, table, block);
    block[0] = dc_difference(block[0], frame, tiling, place, memory.dc_values);
    const BlockCodes codes = assign_codes(block, table);
    unsigned& position = memory.layout.positions[place.order];
    position = place.coded ? codes.bits : 0;

    const int lead_in = tiling.lead_in_mcu(tile);
    const TileSpan span{lead_in, lead_in + 1, frame.blocks_per_mcu(), frame.mcu_count(), tiling.interval};
    const TileLayout layout = pack_tile(span, tile, {exchange, kPhases}, memory.layout, memory.words, [&] {
      if (place.coded) pack_block(block, codes, BitWriter(memory.words, position));
    });
    if (threadIdx.x == 0) pass_on_shared_byte(memory.words, layout, tile, {exchange, kLastBytes});
    write_tile(memory.words, layout, tile, 0, exchange, memory.layout, output);
  }
};

}  // namespace

void code_sequential_scan(const Frame& frame, const Tiling& tiling, const CodingTables* tables,
                          ExchangeMemory& exchange, const ScanOutput& output, Stream& stream) {
  launch(stream, kernel_of<CodeScan>(), {dim3(tiling.tile_count), dim3(kTileBlocks)}, frame, tiling, tables,
         exchange.for_next_launch(tiling.tile_count), output);
}

}  // namespace cudaimage::jpeg::encoder
