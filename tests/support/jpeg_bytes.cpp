#include "tests/support/jpeg_bytes.hpp"

#include <algorithm>

namespace cudaimage::test {
namespace {

Bytes big_endian(size_t value, int count) {
  Bytes bytes(count);
  for (int index = count - 1; index >= 0; --index, value >>= 8) bytes[index] = static_cast<uint8_t>(value);
  return bytes;
}

// A big-endian TIFF header and a directory with one field. What follows is at offset 26.
Bytes tiff_with_field(int tag, int type, size_t count, size_t value) {
  return join({{'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1},
               big_endian(tag, 2),
               big_endian(type, 2),
               big_endian(count, 4),
               big_endian(value, 4),
               Bytes(4)});
}

Bytes with_payload(const Bytes& file, uint8_t code, const Bytes& payload) {
  return inserted(file, 2, join({{marker::kPrefix, code}, big_endian(payload.size() + 2, 2), payload}));
}

}  // namespace

Bytes join(std::initializer_list<Bytes> parts) {
  Bytes whole;
  for (const Bytes& part : parts) std::ranges::copy(part, std::back_inserter(whole));
  return whole;
}

Bytes slice(const Bytes& bytes, size_t begin, size_t end) {
  return {bytes.data() + begin, bytes.data() + std::min(end, bytes.size())};
}

std::vector<size_t> find_markers(const Bytes& file, uint8_t first, uint8_t last) {
  std::vector<size_t> offsets;
  for (size_t offset = 0; offset + 1 < file.size(); ++offset) {
    const uint8_t code = file[offset + 1];
    if (file[offset] != marker::kPrefix || code == marker::kPrefix || code == marker::kStuffing) continue;
    if (code >= first && code <= last) offsets.push_back(offset);
    if (!marker::stands_alone(code)) offset = segment_end(file, offset) - 1;
  }
  return offsets;
}

size_t segment_end(const Bytes& file, size_t offset) {
  return offset + 2 + (file.at(offset + 2) << 8 | file.at(offset + 3));
}

Bytes inserted(Bytes file, size_t offset, const Bytes& bytes) {
  file.insert(file.begin() + offset, bytes.begin(), bytes.end());
  return file;
}

Bytes erased(Bytes file, size_t begin, size_t end) {
  file.erase(file.begin() + begin, file.begin() + end);
  return file;
}

Bytes without_segments(Bytes file, uint8_t code) {
  for (size_t count = find_markers(file, code, code).size(); count > 0; --count) {
    const size_t offset = find_marker(file, code);
    file = erased(file, offset, segment_end(file, offset));
  }
  return file;
}

Bytes with_segment(const Bytes& file, uint8_t code, std::string_view payload) {
  return with_payload(file, code, text_bytes(payload));
}

Bytes with_exif(const Bytes& file, int orientation, const Bytes& thumbnail) {
  return with_payload(
      file, marker::kApp1,
      join({{'E', 'x', 'i', 'f', 0, 0}, tiff_with_field(0x112, 3, 1, orientation << 16), thumbnail}));
}

Bytes with_mpf_index(const Bytes& file, size_t second_size) {
  return with_payload(file, marker::kApp2,
                      join({{'M', 'P', 'F', 0},
                            tiff_with_field(0xB002, 7, 32, 26),
                            Bytes(20),
                            big_endian(second_size, 4),
                            Bytes(8)}));
}

}  // namespace cudaimage::test
