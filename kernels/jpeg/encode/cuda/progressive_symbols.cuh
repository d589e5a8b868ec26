// From a block's coefficients to its symbols in one progressive scan (T.81, G.1.2).
#pragma once

#include "kernels/jpeg/encode/cuda/progressive.hpp"
#include "kernels/jpeg/encode/cuda/symbols.cuh"

namespace cudaimage::jpeg::encoder {

CUDAIMAGE_HOST_DEVICE int blocks_per_mcu(const Frame& frame, const ScanSpec& scan) {
  return scan.component == kAllComponents ? frame.blocks_per_mcu() : 1;
}

CUDAIMAGE_HOST_DEVICE int mcu_count(const Frame& frame, const ScanSpec& scan) {
  return scan.component == kAllComponents
             ? frame.mcu_count()
             : frame.blocks_across(scan.component) * frame.blocks_down(scan.component);
}

// This thread's block, among those of its tile's scan.
struct ScanBlock {
  int scan_number;
  ScanSpec scan;
  int number, count;
  int interval;  // in MCUs
  size_t slot;   // in the arrays that have one entry for each

  __device__ ScanBlock(const Frame& frame, const ScanTiles& tiles, int tile) : scan_number(0) {
    while (tile >= tiles.first_tiles[scan_number + 1]) ++scan_number;
    scan = tiles.script.scans[scan_number];
    number = (tile - tiles.first_tiles[scan_number]) * kTileBlocks + static_cast<int>(threadIdx.x);
    count = mcu_count(frame, scan) * blocks_per_mcu(frame, scan);
    interval = tiles.restart_interval > 0 ? tiles.restart_interval : mcu_count(frame, scan);
    slot = size_t{kTileBlocks} * tile + threadIdx.x;
  }

  __device__ bool exists() const { return number < count; }
};

// Bits that go into the file as they are, the first at the top.
struct RawBits {
  uint64_t bits = 0;
  int count = 0;

  __device__ void add(unsigned bit) {
    bits = bits << 1 | bit;
    ++count;
  }
};

// What a block leaves to the run of blocks that end early.
struct BlockEnd {
  bool has_symbols = false;  // so that no earlier run goes on through it
  bool joins_run = false;
  RawBits corrections{};  // they follow the run's symbol
};

inline constexpr int kSixteenZeros = 0xf0;

// A sink has symbol(table, symbol, value_bits), where the symbol says how many of those count, and raw(bits).
template <class Sink>
__device__ __forceinline__ void put_value(Sink& sink, int table, int run, int value) {
  const int size = magnitude_bits(value);
  sink.symbol(table, run << 4 | size, (value + (value >> 31)) & ~(~0U << size));
}

// A dummy block has the value of the one before it.
__device__ __forceinline__ int dc_value(const Frame& frame, int mcu, int number) {
  const int left = mcu % frame.mcus_across * frame.luma_across,
            top = mcu / frame.mcus_across * frame.luma_down;
  while (number < frame.luma_blocks() && (left + number % frame.luma_across >= frame.blocks_across(0) ||
                                          top + number / frame.luma_across >= frame.blocks_down(0)))
    --number;
  return __ldg(frame.block_in_mcu(mcu, number));
}

template <class Sink>
__device__ __forceinline__ void code_dc(const Frame& frame, const ScanBlock& block, Sink& sink) {
  const int mcu = block.number / frame.blocks_per_mcu(), number = block.number % frame.blocks_per_mcu();
  const int value = dc_value(frame, mcu, number) >> block.scan.low_bit;
  if (block.scan.refines) return sink.raw({static_cast<uint64_t>(value & 1), 1});
  const bool is_luma = number < frame.luma_blocks();
  int predicted = 0;
  if (is_luma && number > 0) {
    predicted = dc_value(frame, mcu, number - 1);
  } else if (mcu % block.interval != 0) {
    predicted = dc_value(frame, mcu - 1, is_luma ? frame.luma_blocks() - 1 : number);
  }
  put_value(sink, is_luma ? 0 : 1, 0, value - (predicted >> block.scan.low_bit));
}

// One bit for each coefficient of the scan's band.
struct Band {
  const int16_t* coefficients = nullptr;
  uint64_t nonzero = 0;  // down to the scan's lowest bit
  uint64_t large = 0;    // nonzero above that bit
};

__device__ __forceinline__ Band read_band(const Frame& frame, const ScanBlock& block) {
  const ScanSpec& scan = block.scan;
  if (!block.exists() || !scan.has_ac_table()) return {};
  const int across = frame.blocks_across(scan.component);
  Band band{frame.block_at(scan.component, block.number % across, block.number / across)};
  for (int first = 0; first <= scan.last; first += kVectorCoefficients) {
    const uint4 vector = __ldg(reinterpret_cast<const uint4*>(band.coefficients + first));
    if ((vector.x | vector.y | vector.z | vector.w) == 0) continue;
    unsigned nonzero = 0, large = 0;
#pragma unroll
    for (int index = 0; index < kVectorCoefficients; ++index) {
      const int magnitude = abs(coefficient_in(vector, index)) >> scan.low_bit;
      nonzero |= magnitude > 0 ? 1 << index : 0;
      large |= magnitude > 1 ? 1 << index : 0;
    }
    band.nonzero |= uint64_t{nonzero} << first;
    band.large |= uint64_t{large} << first;
  }
  band.nonzero &= ~uint64_t{0} << scan.first & ~uint64_t{0} >> (kBlockSize - 1 - scan.last);
  return band;
}

// In a refinement, coefficients that earlier scans made nonzero add only a correction bit, behind the next
// symbol.
template <class Sink>
__device__ __forceinline__ BlockEnd code_band(const ScanSpec& scan, const Band& band, Sink& sink) {
  const uint64_t coded = scan.refines ? band.nonzero & ~band.large : band.nonzero;
  RawBits corrections;
  const auto flush_corrections = [&] {
    if (corrections.count > 0) sink.raw(corrections);
    corrections = {};
  };
  int run = 0, next = scan.first;
  for (uint64_t rest = band.nonzero; rest != 0; rest &= rest - 1) {
    const int index = __ffsll(static_cast<long long>(rest)) - 1;
    const int value = __ldg(band.coefficients + index), magnitude = abs(value) >> scan.low_bit;
    run += index - next;
    next = index + 1;
    for (; run > kLongestRun && coded >> index != 0; run -= kLongestRun + 1) {
      sink.symbol(0, kSixteenZeros, 0);
      flush_corrections();
    }
    if (scan.refines && magnitude > 1) {
      corrections.add(magnitude & 1);
      continue;
    }
    put_value(sink, 0, run, value < 0 ? -magnitude : magnitude);
    flush_corrections();
    run = 0;
  }
  return {coded != 0, coded >> scan.last == 0, corrections};
}

template <class Sink>
__device__ __forceinline__ BlockEnd code_block(const Frame& frame, const ScanBlock& block, const Band& band,
                                               Sink& sink) {
  if (!block.exists()) return {};
  if (block.scan.has_ac_table()) return code_band(block.scan, band, sink);
  code_dc(frame, block, sink);
  return {};
}

}  // namespace cudaimage::jpeg::encoder
