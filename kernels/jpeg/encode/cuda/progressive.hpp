// Codes all scans of a progressive file from the frame's coefficients, as libjpeg does.
#pragma once

#include "kernels/jpeg/encode/coding.hpp"
#include "kernels/jpeg/encode/cuda/optimize.hpp"
#include "kernels/jpeg/encode/cuda/scan.hpp"

namespace cudaimage::jpeg::encoder {

// The first scan has two tables, for luma and chroma, and each later one has one.
inline constexpr int kMaxScanTables = kMaxScans + 1;
CUDAIMAGE_HOST_DEVICE int first_table_of(int scan) { return scan == 0 ? 0 : scan + 1; }

// The blocks of each scan are cut into tiles, and the tiles of all scans are numbered in the file's order.
struct ScanTiles {
  ScanScript script;
  int first_tiles[kMaxScans + 1];
  int restart_interval;

  int count() const { return first_tiles[script.count]; }
};

// Pinned memory that tells the host how to write the segments between the scans.
struct ScanHeaders {
  uint64_t gaps[kMaxScans];  // in the output: where each later scan's segments go on after their first marker
  HuffmanSpec specs[kMaxScanTables];

  HuffmanSpecs specs_of(const ScanScript& script, int scan) const;
};

class ProgressiveCoder {
 public:
  explicit ProgressiveCoder(Stream& stream) : stream_(stream), memory_(stream) {}

  // Counts the symbols, finds the runs of blocks, and fits the tables.
  void prepare(const Frame& frame, const Coding& coding, ScanHeaders* headers);

  // Each scan ends with EOI, and all but the last with a gap behind it. The two make room for the next scan's
  // segments.
  void code_scans(const Frame& frame, ExchangeMemory& exchange, const ScanOutput& output,
                  ScanHeaders* headers);

  struct Arrays {
    ScanCounts* counts;
    ScanCodes* codes;
    uint8_t* marks;  // for each block of each tile
    uint16_t* runs;  // the length of the run that starts at each, or 0
  };

 private:
  Stream& stream_;
  Scratch memory_;
  ScanTiles tiles_{};
  Arrays arrays_{};
};

}  // namespace cudaimage::jpeg::encoder
