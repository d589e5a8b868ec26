#include "kernels/jpeg/decode/cpu/scan_checker.hpp"

#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg {

IntervalData ScanChecker::unstuff(std::span<const Stretch> stretches, uint32_t data_bytes, ByteSpan file) {
  const size_t word_count = divide_up<size_t>(data_bytes, sizeof(uint32_t));
  words_.resize(std::max(words_.size(), word_count + kMaxBlocksInMcu * BlockReader::kMostWordsInBlock));
  if (word_count > 0) words_[word_count - 1] = 0;
  auto* data = reinterpret_cast<uint8_t*>(words_.data());
  uint32_t size = 0;
  uint8_t previous = 0;
  for (const Stretch& stretch : stretches) {
    for (const uint8_t byte : file.subspan(stretch.offset, stretch.size)) {
      if (byte != marker::kPrefix)
        data[byte_in_words(size++)] = previous == marker::kPrefix ? previous : byte;
      previous = byte;
    }
  }
  return {words_.data(), 8 * data_bytes};
}

void ScanChecker::check_interval(const Scan& scan, int mcu_count, const IntervalData& data,
                                 Findings& findings) const {
  const CodeTables tables = storage_.tables();
  BlockReader reader(data, 0);
  for (int mcu = 0; mcu < mcu_count; ++mcu) {
    for (int index = 0; index < scan.component_count; ++index) {
      const int pair = codes_.pair_of(index);
      for (int block = 0; block < scan.components[index].blocks(); ++block) {
        reader.read_dc(tables, pair);
        reader.read_ac(tables, pair, [](int, int) {});
      }
    }
    if (reader.position() > data.bits) return findings.add(Finding::CutShort);
  }
  if (reader.corrupt()) findings.add(Finding::InvalidCode);
  judge_interval_end(data, reader.position(), findings);
}

Findings ScanChecker::check(const FileLayout& layout, ByteSpan file) {
  Findings findings;
  for (const ScanLayout& scan_layout : layout.scans) {
    const Scan& scan = scan_layout.scan;
    codes_.update(scan, storage_);
    int mcus_left = scan.mcu_count;
    for (const IntervalLayout& interval : layout.intervals_of(scan_layout)) {
      if (!interval.lost) {
        const IntervalData data = unstuff(layout.stretches_of(interval), interval.data_bytes, file);
        check_interval(scan, std::min(mcus_left, scan.mcus_in_interval), data, findings);
      }
      mcus_left -= scan.mcus_in_interval;
    }
  }
  return findings;
}

}  // namespace cudaimage::jpeg
