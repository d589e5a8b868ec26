// Builds the faults and extras that real files have, from clean ones.
#pragma once

#include <algorithm>
#include <string_view>

#include "tests/support/files.hpp"

namespace cudaimage::test {

inline Bytes join(std::initializer_list<Bytes> parts) {
  Bytes whole;
  for (const Bytes& part : parts) std::ranges::copy(part, std::back_inserter(whole));
  return whole;
}

inline Bytes slice(const Bytes& bytes, size_t begin, size_t end = SIZE_MAX) {
  return {bytes.data() + begin, bytes.data() + std::min(end, bytes.size())};
}

inline Bytes text_bytes(std::string_view text) { return {text.begin(), text.end()}; }

inline Bytes big_endian(size_t value, int count) {
  Bytes bytes(count);
  for (int index = count - 1; index >= 0; --index, value >>= 8) bytes[index] = static_cast<uint8_t>(value);
  return bytes;
}

inline size_t marker_position(const Bytes& file, uint8_t code) {
  return std::ranges::search(file, Bytes{0xFF, code}).begin() - file.begin();
}

// The segment goes right after SOI.
inline Bytes with_app_segment(const Bytes& file, int number, const Bytes& payload) {
  return join({slice(file, 0, 2),
               {0xFF, static_cast<uint8_t>(0xE0 + number)},
               big_endian(payload.size() + 2, 2),
               payload,
               slice(file, 2)});
}

// A big-endian TIFF header and a directory with one field. What follows is at offset 26.
inline Bytes tiff_with_field(int tag, int type, size_t count, size_t value) {
  return join({{'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1},
               big_endian(tag, 2),
               big_endian(type, 2),
               big_endian(count, 4),
               big_endian(value, 4),
               Bytes(4)});
}

inline Bytes with_exif(const Bytes& file, int orientation, const Bytes& thumbnail = {}) {
  return with_app_segment(
      file, 1,
      join({{'E', 'x', 'i', 'f', 0, 0}, tiff_with_field(0x112, 3, 1, orientation << 16), thumbnail}));
}

// The photo announces a second picture of this size, which is not added.
inline Bytes with_mpf_index(const Bytes& file, size_t second_size) {
  return with_app_segment(file, 2,
                          join({{'M', 'P', 'F', 0},
                                tiff_with_field(0xB002, 7, 32, 26),
                                Bytes(20),
                                big_endian(second_size, 4),
                                Bytes(8)}));
}

}  // namespace cudaimage::test
