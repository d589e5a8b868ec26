// Judges the bytes after an interval's last block. They are a camera's habit, or the sign of a corrupt scan
// that happened to end early. The kernels and the CPU backend share this.
#pragma once

#include "kernels/jpeg/decode/block_reader.hpp"
#include "kernels/jpeg/decode/findings.hpp"

namespace cudaimage::jpeg {

// The table pairs of a scan's blocks, until their sequence repeats.
struct PairCycle {
  uint32_t length;
  uint32_t pairs;  // two bits for each block, the first lowest
};

// Encoders fill the last byte with ones, or a few with zeros.
CUDAIMAGE_HOST_DEVICE bool is_padded_from(const IntervalData& data, uint32_t bit) {
  const uint32_t count = (8 - bit % 8) % 8, padding = data.window(bit) >> 24 >> (8 - count);
  return padding == 0 || padding == (1U << count) - 1;
}

// Whether the bytes from bit `begin` to bit `end` all are `byte`.
CUDAIMAGE_HOST_DEVICE bool is_filled(const IntervalData& data, uint32_t begin, uint32_t end, uint32_t byte) {
  while (begin < end && data.window(begin) >> 24 == byte) begin += 8;
  return begin >= end;
}

// Chance bytes soon give an invalid code, and seldom end as an encoder does.
CUDAIMAGE_HOST_DEVICE bool reads_as_blocks(const IntervalData& data, uint32_t bit, const CodeTables& tables,
                                           PairCycle cycle) {
  constexpr int kTellingCycles = 8;
  BlockReader reader(data, bit);
  for (int count = 0; count < kTellingCycles; ++count) {
    for (uint32_t block = 0; block < cycle.length; ++block) {
      const uint32_t pair = cycle.pairs >> 2 * block & 3;
      reader.read_dc(tables, pair);
      reader.read_ac(tables, pair, [](int, int) {});
      if (reader.corrupt() || reader.position() > data.bits) return false;
    }
    if (is_padded_from(data, static_cast<uint32_t>(reader.position()))) break;
  }
  return true;
}

// The cycle is empty for a scan whose units are not whole blocks. Any bytes but a fill may then be more
// units.
CUDAIMAGE_HOST_DEVICE void judge_spare_bytes(const IntervalData& data, uint32_t end_of_blocks,
                                             Findings& findings, const CodeTables& tables = {},
                                             PairCycle cycle = {}) {
  constexpr uint32_t kLongFillBits = 128, kTellingBits = 32;
  const uint32_t first = round_up(end_of_blocks, 8U);
  if (first >= data.bits) return;
  const uint32_t fill = data.window(data.bits - 8) >> 24, end = clamp(first + kLongFillBits, 0U, data.bits);
  const bool is_fill = is_filled(data, first, end, fill);
  if (!is_fill || (fill != 0 && end < first + kLongFillBits)) findings.add(Finding::UnevenSpareBytes);
  // A scan that has lost bytes takes its last blocks from the fill.
  const bool has_read_fill =
      is_fill && first >= kTellingBits && is_filled(data, first - kTellingBits, first, fill);
  const bool is_long_fill = is_fill && end == first + kLongFillBits;
  if (has_read_fill ||
      (!is_long_fill && (cycle.length == 0 || reads_as_blocks(data, end_of_blocks, tables, cycle))))
    findings.add(Finding::BlocksLeftOver);
}

// For sequential and lossless scans.
CUDAIMAGE_HOST_DEVICE void judge_interval_end(const IntervalData& data, uint32_t end_of_blocks,
                                              Findings& findings, const CodeTables& tables = {},
                                              PairCycle cycle = {}) {
  if (data.bits - end_of_blocks < 8) return;
  if (!is_padded_from(data, end_of_blocks)) return findings.add(Finding::EndsOutOfStep);
  findings.add(Finding::SpareBytes);
  judge_spare_bytes(data, end_of_blocks, findings, tables, cycle);
}

}  // namespace cudaimage::jpeg
