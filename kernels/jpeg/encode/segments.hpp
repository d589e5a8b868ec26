// The marker segments before the scan.
#pragma once

#include <vector>

#include "kernels/jpeg/encode/cuda/coding_tables.hpp"
#include "kernels/jpeg/encode/frame.hpp"

namespace cudaimage::jpeg::encoder {

using Bytes = std::vector<uint8_t>;

// Appends SOI, JFIF, and EXIF and ICC where there is something to say.
void write_opening(const Frame& frame, const Metadata& metadata, Bytes& file);

// Appends the rest of a baseline header, DQT to SOS, as libjpeg lays it out.
void write_coding_segments(const Frame& frame, const EncodeOptions& settings, const HuffmanSpecs& specs,
                           Bytes& file);

// Each has a marker and a length: two DQT, SOF, four DHT, DRI and SOS.
inline constexpr size_t kMaxCodingSegmentBytes =
    2 * (5 + kBlockSize) + 19 + 4 * (5 + sizeof(HuffmanSpec)) + 6 + 14;

}  // namespace cudaimage::jpeg::encoder
