#include "kernels/jpeg/syntax/iptc.hpp"

#include "kernels/jpeg/syntax/embedded.hpp"

namespace cudaimage::jpeg {
namespace {

constexpr int kApplication = 2;

// The records after the second describe the object's data, or hold it.
bool may_be_a_picture(int record, int number, ByteSpan value) {
  constexpr int kRasterisedCaption = 125, kLastText = 154, kPreviewFormat = 200, kPreview = 202;
  if (record > kApplication || holds_encoded_data(value)) return true;
  const bool is_text = record == kApplication && number <= kLastText && number != kRasterisedCaption;
  return (number >= kPreviewFormat && number <= kPreview) || (!is_text && value.size() > kMostOpaqueBytes);
}

// A dataset is a tag byte, its record, its number and a length. With its top bit set, that counts the bytes
// of a longer length.
template <class IsKept>
std::vector<uint8_t> filtered(ByteSpan datasets, IsKept is_kept) {
  constexpr size_t kTag = 0x1C, kHeadBytes = 5, kExtended = 0x8000;
  std::vector<uint8_t> kept;
  while (datasets.size() >= kHeadBytes && datasets[0] == kTag) {
    size_t head = kHeadBytes, size = big_endian16(datasets, 3);
    if (size >= kExtended) {
      head += size - kExtended;
      if (head > kHeadBytes + sizeof size || head > datasets.size()) break;
      size = 0;
      for (const uint8_t byte : datasets.subspan(kHeadBytes, head - kHeadBytes)) size = size << 8 | byte;
    }
    if (size > datasets.size() - head) break;
    const ByteSpan whole = datasets.first(head + size);
    if (is_kept(whole[1], whole[2], whole.subspan(head))) kept.insert(kept.end(), whole.begin(), whole.end());
    datasets = datasets.subspan(whole.size());
  }
  return kept;
}

}  // namespace

std::vector<uint8_t> iptc_without_pictures(ByteSpan datasets) {
  return filtered(datasets, [](int record, int number, ByteSpan value) {
    return !may_be_a_picture(record, number, value);
  });
}

std::vector<uint8_t> iptc_rights(ByteSpan datasets) {
  constexpr int kEnvelope = 1, kVersion = 0, kCharacterSet = 90, kByline = 80, kCredit = 110,
                kCopyright = 116;
  bool names_any = false;
  std::vector<uint8_t> kept = filtered(datasets, [&](int record, int number, ByteSpan) {
    const bool is_right =
        record == kApplication && (number == kByline || number == kCredit || number == kCopyright);
    names_any |= is_right;
    return is_right || (record == kApplication && number == kVersion) ||
           (record == kEnvelope && number == kCharacterSet);
  });
  return names_any ? kept : std::vector<uint8_t>();
}

}  // namespace cudaimage::jpeg
