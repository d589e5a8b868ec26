#include "kernels/jpeg/syntax/marker_search.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "kernels/jpeg/syntax/markers.hpp"
#include "kernels/jpeg/syntax/tiff.hpp"

#define HWY_TARGET_INCLUDE "kernels/jpeg/syntax/marker_search.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::jpeg::HWY_NAMESPACE {
namespace {

// Whether these blocks hold a marker other than a restart, in a loop that vectorises. It reads a byte more.
template <size_t kBlock, size_t kBlocks = 1, size_t kStride = 0>
[[gnu::always_inline]] inline bool holds_marker(const uint8_t* bytes) {
  constexpr uint8_t kRestartMask = 0xF8;
  const auto all_ones_if = [](bool condition) { return static_cast<uint8_t>(-static_cast<int>(condition)); };
  uint8_t codes = 0;
#pragma GCC unroll 4
  for (size_t index = 0; index < kBlock; ++index) {
#pragma GCC unroll 4
    for (size_t block = 0; block < kBlocks; ++block) {
      const uint8_t* pair = bytes + block * kStride + index;
      codes |= pair[1] & all_ones_if(pair[0] == marker::kPrefix) &
               all_ones_if((pair[1] & kRestartMask) != marker::kRst0);
    }
  }
  return codes != 0;
}

template <size_t kBlock>
[[gnu::always_inline]] inline size_t skip_plain_blocks(const uint8_t* bytes, size_t at, size_t size) {
  while (at + kBlock < size && !holds_marker<kBlock>(bytes + at)) at += kBlock;
  return at;
}

// A camera's frame is in no cache, and the processor prefetches within each page that is being read.
[[gnu::always_inline]] inline size_t skip_plain_pages(const uint8_t* bytes, size_t size) {
  constexpr size_t kPage = 4096, kPages = 4, kStep = 128;
  size_t at = 0;
  for (; at + kPages * kPage < size; at += kPages * kPage) {
    for (size_t step = 0; step < kPage; step += kStep) {
      if (holds_marker<kStep, kPages, kPage>(bytes + at + step)) return at;
    }
  }
  return at;
}

// This is the only search of a scan on the streaming thread, and memchr would stop at every stuffed byte.
size_t skip_plain_bytes(const uint8_t* bytes, size_t size) {
  size_t at = skip_plain_pages(bytes, size);
  at = skip_plain_blocks<64>(bytes, skip_plain_blocks<512>(bytes, at, size), size);
  while (at < size && (bytes[at] != marker::kPrefix || (at + 1 < size && bytes[at + 1] == marker::kStuffing)))
    ++at;
  return at;
}

}  // namespace
}  // namespace cudaimage::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::jpeg {
namespace {

HWY_EXPORT(skip_plain_bytes);

bool is_padding_byte(uint8_t byte) {
  return byte == 0 || byte == marker::kPrefix || byte == ' ' || byte == '\r' || byte == '\n';
}

// Where EXIF says that its thumbnail begins; past the payload if it does not.
size_t thumbnail_offset(ByteSpan payload) {
  constexpr size_t kNameBytes = 6;
  constexpr uint32_t kThumbnailTag = 0x201;
  if (payload.size() < kNameBytes || !std::ranges::equal(payload.first(4), std::string_view("Exif")))
    return SIZE_MAX;
  const TiffDirectory second = TiffDirectory(payload.subspan(kNameBytes)).next();
  const std::optional<TiffDirectory::Field> field = second.find(kThumbnailTag);
  return field ? kNameBytes + second.number(field->value_at, 4) : SIZE_MAX;
}

// Whether an SOI and its first segment lead to another marker, as far as there are bytes.
bool starts_a_header(ByteSpan bytes) {
  constexpr size_t kSegmentAt = 2, kLengthAt = 4;
  if (bytes.size() < kLengthAt + 2) return bytes.size() == kSegmentAt || bytes[kSegmentAt] == marker::kPrefix;
  if (!starts_with_marker(bytes.subspan(kSegmentAt))) return false;
  const size_t next = kLengthAt + big_endian16(bytes, kLengthAt);
  if (next + 2 <= bytes.size()) return starts_with_marker(bytes.subspan(next));
  return names_its_kind(bytes[kSegmentAt + 1], bytes.subspan(kLengthAt + 2)) ||
         bytes.size() < 2 * kLengthAt + 2 || bytes[kSegmentAt + 1] == marker::kDqt;
}

}  // namespace

bool names_its_kind(uint8_t code, ByteSpan payload) {
  return marker::is_application(code) && payload.size() >= kSegmentNameBytes &&
         std::ranges::all_of(payload.first(kSegmentNameBytes),
                             [](uint8_t byte) { return byte < 128 && std::isalnum(byte); });
}

size_t plain_bytes(const uint8_t* bytes, size_t size) {
  return HWY_DYNAMIC_DISPATCH(skip_plain_bytes)(bytes, size);
}

bool is_padding(ByteSpan bytes) { return std::ranges::all_of(bytes, is_padding_byte); }

bool is_text_or_padding(ByteSpan bytes) {
  return std::ranges::all_of(bytes, [](uint8_t byte) {
    return (byte >= ' ' && byte <= '~') || byte == '\t' || is_padding_byte(byte);
  });
}

bool starts_with_soi(ByteSpan bytes) {
  return bytes.size() >= 2 && bytes[0] == marker::kPrefix && bytes[1] == marker::kSoi;
}

bool starts_with_marker(ByteSpan bytes) {
  return bytes.size() >= 2 && bytes[0] == marker::kPrefix && marker::is_structural(bytes[1]);
}

ByteSpan without_padding(ByteSpan bytes) {
  size_t end = bytes.size();
  while (end > 0 && is_padding_byte(bytes[end - 1])) --end;
  return bytes.first(end);
}

bool ends_with_eoi(ByteSpan bytes) {
  const size_t end = without_padding(bytes).size();
  return end >= 2 && bytes[end - 2] == marker::kPrefix && bytes[end - 1] == marker::kEoi;
}

std::optional<PictureRun> last_picture_run(ByteSpan payload) {
  std::optional<size_t> begin;
  const size_t thumbnail = thumbnail_offset(payload);
  size_t last_end = 0;
  int depth = 0;
  for (size_t at = 0; at + 2 <= payload.size(); ++at) {
    if (payload[at] != marker::kPrefix) continue;
    if (payload[at + 1] == marker::kEoi) {
      depth = std::max(depth - 1, 0);
      last_end = at + 2;
    } else if (payload[at + 1] == marker::kSoi && at != thumbnail && starts_a_header(payload.subspan(at))) {
      if (depth == 0 && !(begin && is_padding(payload.subspan(last_end, at - last_end)))) begin = at;
      ++depth;
    }
  }
  if (!begin || (depth == 0 && !ends_with_eoi(payload))) return std::nullopt;
  return PictureRun{*begin, depth > 0};
}

bool header_goes_on_after(ByteSpan pictures) {
  bool after_scan = false;
  for (MarkerPosition found = find_marker(pictures, 0); found.end < pictures.size();
       found = find_marker(pictures, found.end)) {
    const bool opens_header = found.code == marker::kDqt || marker::is_start_of_frame(found.code) ||
                              marker::is_application(found.code);
    if (after_scan && opens_header) return true;
    if (found.code == marker::kSos || found.code == marker::kSoi) after_scan = found.code == marker::kSos;
  }
  return false;
}

}  // namespace cudaimage::jpeg
#endif
