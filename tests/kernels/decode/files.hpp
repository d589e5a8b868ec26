// Generated JPEG files of every kind, and tools to edit them.
#pragma once

#include <string_view>

#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::test {

// Of any sampling, colour space, quality, restart interval, tables and order of scans, with a content that
// may be a scene, noise, flat or periodic.
Bytes random_sequential_file(Random& random, int width, int height);

// Progressive, arithmetic, or both.
Bytes random_fallback_file(Random& random, int width, int height);

// `file` with a few bytes changed, inserted or removed, or cut off; mostly in its scans.
Bytes mutated(Bytes file, Random& random);

// For `adjust`: a sequential file with a scan for each component.
void scan_components_apart(jpeg_compress_struct& codec);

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

}  // namespace cudaimage::test
