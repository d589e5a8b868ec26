#include "kernels/jpeg/encode/cuda/scan.hpp"

#include "kernels/jpeg/encode/cuda/stuff.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg::encoder {
namespace {

enum BoardName { kPhases, kLastBytes, kSizes, kBoardCount };

// All that tiles tell each other: a counter, then the boards.
struct Exchange {
  uint64_t* words;
  unsigned tile_count;
  uint8_t launch_number;

  static size_t bytes(int tiles) { return (1 + size_t{kBoardCount} * tiles) * sizeof(uint64_t); }
  __device__ unsigned* tile_counter() const { return reinterpret_cast<unsigned*>(words); }
  __device__ Board board(BoardName name) const { return {words + 1 + name * tile_count, launch_number}; }
};

struct TileMemory {
  CodingTables tables;
  alignas(16) unsigned words[kTileBufferBytes / 4];
  int dc_values[kTileBlocks];
  LayoutMemory layout;
  int tile;
};

__device__ __forceinline__ TileLayout pack_tile(const Frame& frame, const Tiling& tiling, int tile,
                                                const Exchange& exchange, TileMemory& memory) {
  const BlockPlace place = place_block(frame, tiling, tile);
  const CodingTable& table = memory.tables.slots[table_slot(place.component)];
  Block block;
  transform_block(frame, place, table, block);
  block[0] = dc_difference(block[0], frame, tiling, place, memory.dc_values);
  const BlockCodes codes = assign_codes(block, table);
  memory.layout.positions[place.order] = place.coded ? codes.bits : 0;
  __syncthreads();

  const TileLayout layout = lay_out_tile(frame, tiling, tile, exchange.board(kPhases), memory.layout);
  for (unsigned word = threadIdx.x; word <= layout.bits / kWordBits; word += kTileBlocks)
    memory.words[word] = 0;
  __syncthreads();
  if (place.coded) pack_block(block, codes, BitWriter(memory.words, memory.layout.positions[place.order]));
  pack_ending(layout.ending, memory.words);
  __syncthreads();
  return layout;
}

// Neither coefficients nor unstuffed bits ever reach device memory, and the first tiles cross the bus while
// later ones are coded.
struct CodeScan : Stage<kTileBlocks, kTilesPerMultiprocessor> {
  __device__ static void run(const Frame& frame, const Tiling& tiling, const CodingTables* tables,
                             const Exchange& exchange, const ScanOutput& output) {
    __shared__ TileMemory memory;
    load_tables(memory.tables, tables);
    const int tile = take_tile(exchange.tile_counter(), exchange.tile_count, memory.tile);
    const TileLayout layout = pack_tile(frame, tiling, tile, exchange, memory);

    if (threadIdx.x == 0) pass_on_shared_byte(memory.words, layout, tile, exchange.board(kLastBytes));
    const StuffingPlan plan = plan_stuffing(memory.words, layout, memory.layout);
    const uint64_t offset =
        post_and_look_back(exchange.board(kSizes), tile, {plan.size, false}, memory.layout.look_back);
    const uint64_t end = offset + plan.size;
    if (tile == tiling.tile_count - 1 && threadIdx.x == 0) *output.size = end;
    if (end <= output.capacity) write_stuffed(memory.words, layout, plan, output.bytes + offset);
  }
};

}  // namespace

void ScanCoder::start(const Frame& frame, const Tiling& tiling, const CodingTables* tables,
                      const ScanOutput& output, Stream& stream) {
  if (boards_.reserve(Exchange::bytes(tiling.tile_count)) || launch_number_ == UINT8_MAX) {
    stream.fill(boards_.data(), 0, boards_.capacity());
    launch_number_ = 0;
  }
  launch(stream, kernel_of<CodeScan>(), {dim3(tiling.tile_count), dim3(kTileBlocks)}, frame, tiling, tables,
         Exchange{boards_.as<uint64_t>(), static_cast<unsigned>(tiling.tile_count), ++launch_number_},
         output);
}

}  // namespace cudaimage::jpeg::encoder
