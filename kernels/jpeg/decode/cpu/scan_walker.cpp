#include "kernels/jpeg/decode/cpu/scan_walker.hpp"

#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg {

IntervalData ScanWalker::unstuff(std::span<const Stretch> stretches, uint32_t data_bytes, ByteSpan file) {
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

}  // namespace cudaimage::jpeg
