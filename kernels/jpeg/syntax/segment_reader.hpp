#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace cudaimage::jpeg {

using ByteSpan = std::span<const uint8_t>;

inline std::string_view as_text(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline int big_endian16(ByteSpan bytes, size_t offset) { return bytes[offset] << 8 | bytes[offset + 1]; }

struct MarkerPosition {
  size_t begin, end;  // with the fill bytes before the marker
  uint8_t code;
  size_t prefixes_passed;  // 0xFF bytes on the way to it
};

// The first marker at or after `offset`. The end of the file counts as EOI.
MarkerPosition find_marker(ByteSpan file, size_t offset);

struct Segment {
  uint8_t code;
  ByteSpan bytes;    // from the marker on
  ByteSpan payload;  // after the length
};

// Steps through the segments of a file, past whatever lies between them.
class SegmentReader {
 public:
  SegmentReader(ByteSpan file, size_t offset) : file_(file), offset_(offset) {}

  // Nothing at EOI, at another SOI, and where the file ends.
  std::optional<Segment> next();

  // Moves from the end of an SOS segment to the marker that ends its scan.
  void skip_scan();

  // Where next() has given nothing: moves past the SOI or the EOI there, and returns whether there was one.
  bool pass_soi_or_eoi();

  size_t offset() const { return offset_; }
  void seek(size_t offset) { offset_ = offset; }
  bool skipped_bytes() const { return skipped_bytes_; }

 private:
  ByteSpan file_;
  size_t offset_;
  bool skipped_bytes_ = false;
};

}  // namespace cudaimage::jpeg
