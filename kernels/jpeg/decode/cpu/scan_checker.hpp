#pragma once

#include <vector>

#include "kernels/jpeg/decode/block_reader.hpp"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/decode/scan_codes.hpp"

namespace cudaimage::jpeg {

// Finds on the CPU the damage that the kernels find in a sequential Huffman file. libjpeg-turbo's warnings
// would not do: its fast path passes over invalid codes in silence.
class ScanChecker {
 public:
  Findings check(const FileLayout& layout, ByteSpan file);

 private:
  IntervalData unstuff(std::span<const Stretch> stretches, uint32_t data_bytes, ByteSpan file);
  void check_interval(const Scan& scan, int mcu_count, const IntervalData& data, Findings& findings) const;

  ScanCodes codes_;
  CodeStorage storage_{};
  std::vector<uint32_t> words_;
};

}  // namespace cudaimage::jpeg
