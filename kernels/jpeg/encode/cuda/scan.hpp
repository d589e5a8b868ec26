#pragma once

#include "kernels/jpeg/encode/cuda/coding_tables.hpp"
#include "kernels/jpeg/encode/cuda/exchange.hpp"
#include "kernels/jpeg/encode/cuda/tiling.hpp"

namespace cudaimage::jpeg::encoder {

// Pinned memory that the kernel writes to.
struct ScanOutput {
  static constexpr size_t kAlignment = 128;

  uint8_t* bytes;
  size_t capacity;
  uint64_t* size;  // exact, even if over the capacity; the bytes are then incomplete
};

// Codes a frame as one baseline scan, up to and including EOI, in one launch.
void code_sequential_scan(const Frame& frame, const Tiling& tiling, const CodingTables* tables,
                          ExchangeMemory& exchange, const ScanOutput& output, Stream& stream);

}  // namespace cudaimage::jpeg::encoder
