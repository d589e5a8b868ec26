#pragma once

#include <vector>

#include "kernels/jpeg/decode/block_reader.hpp"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/decode/scan_codes.hpp"

namespace cudaimage::jpeg {

// Takes the CPU through the intervals of Huffman scans, one scan at a time.
class ScanWalker {
 public:
  // Calls decode(data, first MCU, count) for each interval that libjpeg would read. That returns how many
  // MCUs had all their data, and so does this, for each interval. Zeros follow the data, for an MCU.
  template <class Decode>
  std::vector<uint32_t> walk(const FileLayout& layout, const ScanLayout& scan, ByteSpan file,
                             Findings& findings, Decode decode) {
    codes_.update(scan.scan, storage_);
    const std::span<const IntervalLayout> intervals = layout.intervals_of(scan);
    std::vector<uint32_t> whole(intervals.size());
    bool ran_out = true;
    for (int index = 0; index < std::ssize(intervals); ++index) {
      const IntervalLayout& interval = intervals[index];
      if (interval.lost && ran_out) continue;
      const int count = scan.scan.mcus_of(index);
      const size_t used = divide_up<size_t>(interval.data_bytes, sizeof(uint32_t)),
                   spare = size_t{BlockReader::kMostWordsInBlock} * (scan.scan.blocks_in_mcu + 1);
      words_.resize(std::max(words_.size(), used + spare));
      std::fill_n(&words_[used], spare, 0);
      const IntervalBytes data = unstuff(layout, interval, file, words_.data());
      whole[index] = decode(data, index * scan.scan.mcus_in_interval, count);
      ran_out = static_cast<int>(whole[index]) < count;
      if (ran_out && !interval.lost) findings.add(Finding::CutShort);
    }
    return whole;
  }

  // Of the scan that is being walked.
  CodeTables tables() const { return storage_.tables(); }
  int pair_of(int scan_component) const { return codes_.pair_of(scan_component); }
  PairCycle cycle() const { return codes_.cycle(); }

 private:
  ScanCodes codes_;
  CodeStorage storage_{};
  std::vector<uint32_t> words_;
};

// Calls visit(index in the scan, x, y) for each unit of an MCU, a block or a sample, in the order of the
// data.
template <class Visit>
void for_each_unit(const Scan& scan, int mcu, Visit visit) {
  const int column = mcu % scan.mcus_across, row = mcu / scan.mcus_across;
  for (int index = 0; index < scan.component_count; ++index) {
    const ScanComponent& component = scan.components[index];
    for (int y = 0; y < component.blocks_down; ++y) {
      for (int x = 0; x < component.blocks_across; ++x)
        visit(index, column * component.blocks_across + x, row * component.blocks_down + y);
    }
  }
}

}  // namespace cudaimage::jpeg
