#pragma once

#include <bitset>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>

#include "kernels/color/profile.hpp"
#include "kernels/core/colorimetry.hpp"
#include "kernels/jpeg/syntax/frame.hpp"
#include "kernels/jpeg/syntax/metadata.hpp"

namespace cudaimage::jpeg {

// Faults that cost no pixel.
enum class Quirk {
  MissingHuffmanTables,
  SpareBytes,
  WrongSpectralFields,
  BrokenExif,
  BrokenIccProfile,
  Count
};
using QuirkSet = std::bitset<static_cast<size_t>(Quirk::Count)>;
const char* describe(Quirk quirk);
inline void note(QuirkSet& quirks, Quirk quirk) { quirks.set(static_cast<size_t>(quirk)); }
inline bool has(const QuirkSet& quirks, Quirk quirk) { return quirks[static_cast<size_t>(quirk)]; }

inline constexpr int kMaxScans = 500;
// The scans of a progressive file may pass over its blocks this often, or over this many blocks.
inline constexpr size_t kMaxPasses = 80, kAlwaysAllowedBlocks = size_t{1} << 22;
inline constexpr int64_t kMaxLosslessSamples = int64_t{1} << 30;
inline constexpr size_t kMaxFileBytes = size_t{512} << 20;
// No block of a sequential scan is longer without its stuffing, whatever its codes.
inline constexpr size_t kMostBlockBytes = 256;
// The scans of a file may take this much for each block, and this much besides: room for a camera's padding.
inline constexpr size_t kMaxScanBytesPerBlock = 1024, kMaxSpareScanBytes = size_t{16} << 20;

struct Header {
  int width = 0, height = 0;
  Format natural_format = Format::GRAY8;               // the file's own planes, else Y444 or RGB
  Colorimetry colorimetry;                             // JFIF's, but limited with ffmpeg's CS=ITU601 comment
  std::shared_ptr<const color::ProfileTable> to_srgb;  // the caller may set it
  Metadata metadata;
  QuirkSet quirks;
  ColorSpace color_space = ColorSpace::Grey;
  int precision = 8;
  bool has_deep_planes = false;
  bool is_arithmetic = false;
  bool is_progressive = false;
  int component_count = 0;
  bool is_quick = true;    // on a GPU, start_decode() only queues work: a sequential or lossless Huffman file
  size_t scan_offset = 0;  // of the first scan's data
  size_t scans_end = 0;    // no scan goes past this
  // The file has one such scan without much after it, which the kernels can search: it has no restart
  // markers, or they lie close together.
  bool plain_scan = false;

  // A profile's table is for 8 bits.
  bool can_be_deep() const { return precision > 8 && !to_srgb; }
  Format default_format(Orientation turn = Orientation::Upright) const;
};

// Reads one file's markers, and checks the limits before any memory is taken. Throws UnusableFile.
Header read_header(std::span<const uint8_t> file, uint64_t max_pixels = kDefaultMaxPixels);

}  // namespace cudaimage::jpeg
