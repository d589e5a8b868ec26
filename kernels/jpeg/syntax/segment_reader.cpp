#include "kernels/jpeg/syntax/segment_reader.hpp"

#include <cstring>

#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::jpeg {
namespace {

MarkerPosition find_structural_marker(ByteSpan file, size_t offset) {
  MarkerPosition found = find_marker(file, offset);
  while (!marker::is_structural(found.code)) found = find_marker(file, found.end);
  return found;
}

}  // namespace

MarkerPosition find_marker(ByteSpan file, size_t offset) {
  size_t passed = 0;
  while (offset < file.size()) {
    const void* prefix = std::memchr(&file[offset], marker::kPrefix, file.size() - offset);
    if (!prefix) break;
    const size_t begin = static_cast<const uint8_t*>(prefix) - file.data();

    offset = begin;
    while (offset < file.size() && file[offset] == marker::kPrefix) ++offset;
    if (offset == file.size()) return {begin, offset, marker::kEoi, passed};
    const uint8_t code = file[offset++];
    if (code != marker::kStuffing) return {begin, offset, code, passed};
    passed += offset - 1 - begin;
  }
  return {file.size(), file.size(), marker::kEoi, passed};
}

std::optional<Segment> SegmentReader::next() {
  constexpr size_t kLengthBytes = 2;
  for (size_t from = offset_;;) {
    const MarkerPosition found = find_structural_marker(file_, from);
    const ByteSpan rest = file_.subspan(found.end);
    if (marker::stands_alone(found.code) || rest.size() < kLengthBytes) return std::nullopt;
    const size_t length = big_endian16(rest, 0);
    if (length > rest.size()) return std::nullopt;
    from = found.end;
    if (length < kLengthBytes) continue;  // no segment is so short, so these are stray bytes
    skipped_bytes_ |= found.begin != offset_;
    offset_ = found.end + length;
    return Segment{found.code, file_.subspan(found.end - marker::kBytes, marker::kBytes + length),
                   rest.subspan(kLengthBytes, length - kLengthBytes)};
  }
}

bool SegmentReader::pass_soi_or_eoi() {
  const MarkerPosition found = find_structural_marker(file_, offset_);
  if (!marker::stands_alone(found.code) || found.end == file_.size()) return false;
  skipped_bytes_ |= found.begin != offset_;
  offset_ = found.end;
  return true;
}

void SegmentReader::skip_scan() { offset_ = find_structural_marker(file_, offset_).begin; }

}  // namespace cudaimage::jpeg
