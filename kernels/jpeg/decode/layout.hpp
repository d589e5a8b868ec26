// Where the scans, restart intervals and data bytes of a file lie. Both backends decode from this.
#pragma once

#include <vector>

#include "kernels/jpeg/decode/block_reader.hpp"
#include "kernels/jpeg/decode/findings.hpp"
#include "kernels/jpeg/syntax/frame.hpp"
#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/jpeg/syntax/segment_reader.hpp"

namespace cudaimage::jpeg {

// Short enough that a byte can count the stuffing in it, and a multiple of every vector width.
inline constexpr uint32_t kMaxStretchBytes = 480;

// Bytes of a scan without a marker among them. Each that is not 0xFF gives one byte of data.
struct Stretch {
  uint32_t offset;  // in the file
  uint16_t size, data_bytes;
};

// What lies between two restart markers; the whole scan if there are none.
struct IntervalLayout {
  uint32_t first_stretch = 0, stretch_count = 0;
  uint32_t data_bytes = 0;
  bool lost = true;  // no marker starts it
};

struct ScanLayout {
  Scan scan;
  size_t first_interval = 0;  // it has scan.interval_count() of them
};

// What the scans of a progressive file have given a component.
struct ComponentProgress {
  QuantTable quant{};  // as at its first scan
  // The lowest bit that is known of each coefficient, in zigzag order; -1 for none.
  std::array<int8_t, kBlockSize> low_bits{};
  std::array<int8_t, kBlockSize> earlier_low_bits{};  // before its last scan
};

// It keeps its memory from one file to the next.
struct FileLayout {
  Frame frame;
  Findings findings;
  QuirkSet quirks;

  // The segments and scans that the pixels depend on, and how many of these parts each scan completes.
  std::vector<ByteSpan> parts;
  std::vector<size_t> parts_through_scan;

  // Only for Huffman files. Unless they are progressive, each component is in one scan, which may have lost
  // all its intervals.
  std::vector<ScanLayout> scans;
  std::vector<IntervalLayout> intervals;
  std::vector<Stretch> stretches;

  std::array<ComponentProgress, kMaxComponents> progress;

  // The file's only scan was left to the kernels to search: it has no intervals.
  bool unsearched = false;

  enum class Search { Here, LeftToKernels };  // the second for a Header::plain_scan

  // `file` has passed read_header.
  void read(ByteSpan file, Search search);

  // Whether the kernels find its restart markers, and give each interval to a thread.
  bool has_short_intervals(const ScanLayout& scan) const {
    return unsearched && scan.scan.interval_count() > 1;
  }
  std::span<const IntervalLayout> intervals_of(const ScanLayout& scan) const {
    return std::span(intervals).subspan(scan.first_interval, scan.scan.interval_count());
  }
  std::span<const Stretch> stretches_of(const IntervalLayout& interval) const {
    return std::span(stretches).subspan(interval.first_stretch, interval.stretch_count);
  }
};

// An interval's data in the order of its bytes.
struct IntervalBytes {
  uint32_t* words;
  uint32_t bits;

  const uint8_t* bytes() const { return reinterpret_cast<const uint8_t*>(words); }
  IntervalData into_words() const;  // in place
};

// Writes an interval's data into `words`, on the host.
IntervalBytes unstuff(const FileLayout& layout, const IntervalLayout& interval, ByteSpan file,
                      uint32_t* words);

}  // namespace cudaimage::jpeg
