#pragma once

#include "kernels/jpeg/encode/cuda/coding_tables.hpp"
#include "kernels/jpeg/encode/cuda/tiling.hpp"
#include "kernels/runtime/scratch.hpp"

namespace cudaimage::jpeg::encoder {

// Pinned memory that the kernel writes to.
struct ScanOutput {
  static constexpr size_t kAlignment = 128;

  uint8_t* bytes;
  size_t capacity;
  uint64_t* size;  // exact, even if over the capacity; the bytes are then incomplete
};

// Codes the planes of a frame as one baseline scan, up to and including EOI, in one launch.
class ScanCoder {
 public:
  explicit ScanCoder(Stream& stream) : boards_(stream) {}

  void start(const Frame& frame, const Tiling& tiling, const CodingTables* tables, const ScanOutput& output,
             Stream& stream);

 private:
  Scratch boards_;
  uint8_t launch_number_ = 0;  // never 0 in a launch, which is what cleared boards hold
};

}  // namespace cudaimage::jpeg::encoder
