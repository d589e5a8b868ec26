// Builds the faults and extras that real files have, from clean ones.
#pragma once

#include <string_view>

#include "kernels/jpeg/syntax/markers.hpp"
#include "tests/support/files.hpp"

namespace cudaimage::test {

namespace marker = jpeg::marker;

Bytes join(std::initializer_list<Bytes> parts);
Bytes slice(const Bytes& bytes, size_t begin, size_t end = SIZE_MAX);
inline Bytes text_bytes(std::string_view text) { return {text.begin(), text.end()}; }

// The offsets of the markers whose code is from `first` to `last`. The file has no thumbnail.
std::vector<size_t> find_markers(const Bytes& file, uint8_t first, uint8_t last);
inline size_t find_marker(const Bytes& file, uint8_t code) { return find_markers(file, code, code).at(0); }

// Where the segment at `offset` ends.
size_t segment_end(const Bytes& file, size_t offset);

Bytes inserted(Bytes file, size_t offset, const Bytes& bytes);
Bytes erased(Bytes file, size_t begin, size_t end);
Bytes without_segments(Bytes file, uint8_t code);

// With a new segment right after SOI.
Bytes with_segment(const Bytes& file, uint8_t code, std::string_view payload);

Bytes with_exif(const Bytes& file, int orientation, const Bytes& thumbnail = {});

// The photo announces a second picture of this size, which is not added.
Bytes with_mpf_index(const Bytes& file, size_t second_size);

}  // namespace cudaimage::test
