#include "kernels/jpeg/encode/cuda/progressive.hpp"

#include "kernels/jpeg/encode/cuda/progressive_symbols.cuh"
#include "kernels/jpeg/encode/cuda/stuff.cuh"
#include "kernels/jpeg/encode/segments.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg::encoder {
namespace {

using Arrays = ProgressiveCoder::Arrays;

// A block's mark has these flags, and below them the number of its correction bits.
constexpr uint8_t kBreaksRun = 0x80, kJoinsRun = 0x40, kCorrectionsMask = 0x3f;

// libjpeg ends a run once it is this long, or holds more correction bits than this.
constexpr int kLongestBlockRun = 0x7fff, kMostCorrections = 937;

struct Counter {
  unsigned (*tables)[kSymbolValues];

  __device__ void symbol(int table, int symbol, unsigned) const { atomicAdd(&tables[table][symbol], 1U); }
  __device__ void raw(const RawBits&) const {}
};

struct CountScanSymbols : Stage<kTileBlocks> {
  __device__ static void run(const Frame& frame, const ScanTiles& tiles, const Arrays& arrays) {
    __shared__ unsigned counts[kTableSlots][kSymbolValues];
    const auto for_each_count = [&](auto visit) {
      for (unsigned index = threadIdx.x; index < kTableSlots * kSymbolValues; index += kTileBlocks)
        visit(index / kSymbolValues, index % kSymbolValues);
    };
    for_each_count([&](int table, int symbol) { counts[table][symbol] = 0; });
    __syncthreads();

    const ScanBlock block(frame, tiles, blockIdx.x);
    Counter counter{counts};
    const BlockEnd end = code_block(frame, block, read_band(frame, block), counter);
    const bool breaks_run = end.has_symbols || block.number % block.interval == 0;
    arrays.marks[block.slot] =
        (breaks_run ? kBreaksRun : 0) | (end.joins_run ? kJoinsRun : 0) | end.corrections.count;
    arrays.runs[block.slot] = 0;
    __syncthreads();

    ScanCounts* totals = arrays.counts + first_table_of(block.scan_number);
    for_each_count([&](int table, int symbol) {
      if (const unsigned long long count = counts[table][symbol])
        atomicAdd(&totals[table].symbols[symbol], count);
    });
  }
};

// Of the run that starts at marks[first]. Flat pictures have runs of thousands, so it takes 16 blocks at a
// time where none of them can end it.
__device__ __forceinline__ int run_length(const uint8_t* marks, int first, int count) {
  constexpr int kStride = sizeof(uint4);
  constexpr unsigned kEachByte = 0x01010101;
  const int end = min(count, first + kLongestBlockRun);
  unsigned corrections = marks[first] & kCorrectionsMask;
  int next = first + 1;
  while (next < end && corrections <= kMostCorrections) {
    if (next % kStride == 0 && next + kStride <= end) {
      const uint4 words = __ldg(reinterpret_cast<const uint4*>(marks + next));
      unsigned sum = corrections;
      for (const unsigned word : {words.x, words.y, words.z, words.w})
        sum = __dp4a(word & kCorrectionsMask * kEachByte, kEachByte, sum);
      if (((words.x | words.y | words.z | words.w) & kBreaksRun * kEachByte) == 0 &&
          sum <= kMostCorrections) {
        corrections = sum;
        next += kStride;
        continue;
      }
    }
    if (marks[next] & kBreaksRun) break;
    corrections += marks[next++] & kCorrectionsMask;
  }
  return next - first;
}

__device__ __forceinline__ int run_size(int length) { return magnitude_bits(length) - 1; }

// The first block of a stretch that ends early cuts the stretch into runs.
struct FindRuns : Stage<kTileBlocks> {
  __device__ static void run(const Frame& frame, const ScanTiles& tiles, const Arrays& arrays) {
    constexpr int kSizes = kLongestRun;
    __shared__ unsigned counts[kSizes];
    const ScanBlock block(frame, tiles, blockIdx.x);
    if (!block.scan.has_ac_table()) return;
    if (threadIdx.x < kSizes) counts[threadIdx.x] = 0;
    __syncthreads();

    const uint8_t* marks = arrays.marks + (block.slot - block.number);
    uint16_t* runs = arrays.runs + (block.slot - block.number);
    int first = block.number;
    if ((marks[first] & kJoinsRun) && ((marks[first] & kBreaksRun) || !(marks[first - 1] & kJoinsRun))) {
      do {
        const int length = run_length(marks, first, block.count);
        runs[first] = length;
        atomicAdd(&counts[run_size(length)], 1U);
        first += length;
      } while (first < block.count && !(marks[first] & kBreaksRun));
    }
    __syncthreads();

    if (const unsigned long long count = threadIdx.x < kSizes ? counts[threadIdx.x] : 0)
      atomicAdd(&arrays.counts[first_table_of(block.scan_number)].symbols[threadIdx.x << 4], count);
  }
};

struct BitCounter {
  const ScanCodes* tables;
  unsigned bits = 0;

  __device__ void symbol(int table, int symbol, unsigned) {
    bits += tables[table].symbols[symbol] & kCodeLengthMask;
  }
  __device__ void raw(const RawBits& raw) { bits += raw.count; }
};

struct Packer {
  const ScanCodes* tables;
  BitWriter writer;

  __device__ void symbol(int table, int symbol, unsigned value_bits) {
    const Code code = tables[table].symbols[symbol];
    writer.put(code | __funnelshift_r(0, value_bits, code));
  }

  __device__ void raw(const RawBits& raw) {
    for (int left = raw.count; left > 0;) {
      const int count = min(left, static_cast<int>(kMaxCodeBits));
      left -= count;
      writer.put(static_cast<Code>(raw.bits >> left) << (kWordBits - count) | count);
    }
  }
};

// A run's symbol stands in its first block, so each block's bits lie together.
template <class Sink>
__device__ __forceinline__ void code_with_run(const Frame& frame, const ScanBlock& block, const Band& band,
                                              int run, Sink& sink) {
  const BlockEnd end = code_block(frame, block, band, sink);
  if (run > 0) {
    const int size = run_size(run);
    sink.symbol(0, size << 4, 0);
    sink.raw({static_cast<uint64_t>(run - (1 << size)), size});
  }
  sink.raw(end.corrections);
}

struct TwoTables {
  ScanCodes slots[kTableSlots];
};

struct ScanTileMemory {
  TwoTables tables;
  alignas(16) unsigned words[kTileBufferBytes / 4];
  LayoutMemory layout;
  int tile;
};

struct CodeScans : Stage<kTileBlocks> {
  __device__ static void run(const Frame& frame, const ScanTiles& tiles, const Arrays& arrays,
                             const Exchange& exchange, const ScanOutput& output, uint64_t* gaps) {
    __shared__ ScanTileMemory memory;
    const int tile = take_tile(exchange, memory.tile);
    const ScanBlock block(frame, tiles, tile);
    const int first_table = first_table_of(block.scan_number);
    load_tables(memory.tables, reinterpret_cast<const TwoTables*>(arrays.codes + first_table));
    const Band band = read_band(frame, block);
    const int run = arrays.runs[block.slot];
    __syncthreads();

    BitCounter counter{memory.tables.slots};
    code_with_run(frame, block, band, run, counter);
    unsigned& position = memory.layout.positions[threadIdx.x];
    position = counter.bits;
    const int per_mcu = blocks_per_mcu(frame, block.scan);
    const int first_mcu = (block.number - static_cast<int>(threadIdx.x)) / per_mcu;
    const TileSpan span{first_mcu, first_mcu, per_mcu, block.count / per_mcu, block.interval};
    const TileLayout layout = pack_tile(span, tile, {exchange, kPhases}, memory.layout, memory.words, [&] {
      if (counter.bits == 0) return;
      Packer packer{memory.tables.slots, BitWriter(memory.words, position)};
      code_with_run(frame, block, band, run, packer);
      packer.writer.flush();
    });

    // Inside a run, many tiles can share one byte. Their bits do not overlap, so a sum joins them.
    const Posting last_byte{packed_byte(memory.words, layout.bits / 8), layout.bits >= 8};
    const uint64_t earlier_bits =
        post_and_look_back({exchange, kLastBytes}, tile, last_byte, memory.layout.look_back);
    if (threadIdx.x == 0) memory.words[0] |= static_cast<unsigned>(earlier_bits) << 24;

    const bool follows_a_scan = first_mcu == 0 && block.scan_number > 0;
    const int segment_bytes = (block.scan.has_ac_table() ? dht_bytes(memory.tables.slots[0].used) : 0) +
                              sos_bytes(block.scan.component_count(frame));
    const uint64_t offset =
        write_tile(memory.words, layout, tile, follows_a_scan ? segment_bytes - kMarkerBytes : 0, exchange,
                   memory.layout, output);
    if (follows_a_scan && threadIdx.x == 0) gaps[block.scan_number] = offset;
  }
};

}  // namespace

HuffmanSpecs ScanHeaders::specs_of(const ScanScript& script, int scan) const {
  HuffmanSpecs found{};
  if (scan == 0) {
    for (int slot = 0; slot < kTableSlots; ++slot) found.slots[slot][kDcClass] = specs[slot];
  } else {
    found.slots[table_slot(script.scans[scan].first_component())][kAcClass] = specs[first_table_of(scan)];
  }
  return found;
}

void ProgressiveCoder::prepare(const Frame& frame, const Coding& coding, ScanHeaders* headers) {
  tiles_ = {coding.script, {}, coding.restart_interval};
  for (int index = 0; index < coding.script.count; ++index) {
    const ScanSpec& scan = coding.script.scans[index];
    tiles_.first_tiles[index + 1] =
        tiles_.first_tiles[index] +
        divide_up(mcu_count(frame, scan) * blocks_per_mcu(frame, scan), kTileBlocks);
  }
  const int table_count = coding.script.count + 1;
  memory_.reserve_arrays([&](auto visit) {
    visit(arrays_.counts, table_count);
    visit(arrays_.codes, table_count + 1);  // each tile loads two
    visit(arrays_.marks, size_t{kTileBlocks} * tiles_.count());
    visit(arrays_.runs, size_t{kTileBlocks} * tiles_.count());
  });
  stream_.fill(arrays_.counts, 0, table_count * sizeof(ScanCounts));
  const LaunchShape shape{dim3(tiles_.count()), dim3(kTileBlocks)};
  launch(stream_, kernel_of<CountScanSymbols>(), shape, frame, tiles_, arrays_);
  launch(stream_, kernel_of<FindRuns>(), shape, frame, tiles_, arrays_);
  fit_scan_tables(arrays_.counts, table_count, arrays_.codes, headers->specs, stream_);
}

void ProgressiveCoder::code_scans(const Frame& frame, ExchangeMemory& exchange, const ScanOutput& output,
                                  ScanHeaders* headers) {
  launch(stream_, kernel_of<CodeScans>(), {dim3(tiles_.count()), dim3(kTileBlocks)}, frame, tiles_, arrays_,
         exchange.for_next_launch(tiles_.count()), output, headers->gaps);
}

}  // namespace cudaimage::jpeg::encoder
