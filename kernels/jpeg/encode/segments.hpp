// The marker segments before the scans.
#pragma once

#include <vector>

#include "kernels/jpeg/encode/coding.hpp"
#include "kernels/jpeg/encode/cuda/coding_tables.hpp"

namespace cudaimage::jpeg::encoder {

using Bytes = std::vector<uint8_t>;

// Appends SOI, JFIF, and EXIF and ICC where there is something to say.
void write_opening(const Frame& frame, const Metadata& metadata, Bytes& file);

// These two append the rest, as libjpeg lays it out: DQT and SOF, and for each scan DHT to SOS.
void write_frame_segments(const Frame& frame, const Coding& coding, Bytes& file);
void write_scan_segments(const Frame& frame, const Coding& coding, int scan, const HuffmanSpecs& specs,
                         Bytes& file);

inline constexpr int kMarkerBytes = 2;

// Each has a marker and a length.
CUDAIMAGE_HOST_DEVICE constexpr int dht_bytes(int symbols) { return 5 + kMaxCodeLength + symbols; }
CUDAIMAGE_HOST_DEVICE constexpr int sos_bytes(int components) { return 8 + 2 * components; }

// Up to the first scan's data: three DQT, SOF, four DHT, DRI and SOS.
inline constexpr size_t kMaxCodingSegmentBytes =
    3 * (5 + kBlockSize) + 19 + 4 * dht_bytes(256) + 6 + sos_bytes(3);

}  // namespace cudaimage::jpeg::encoder
