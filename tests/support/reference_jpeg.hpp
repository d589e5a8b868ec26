// libjpeg-turbo as cjpeg and djpeg drive it: the oracle for both codecs. Failures throw.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "tests/support/files.hpp"
#include "tests/support/picture.hpp"

struct jpeg_compress_struct;

namespace cudaimage::test {

struct ReferenceJpegSettings {
  int quality = 85;
  std::array<std::array<int, 2>, 4> sampling{{{2, 2}, {1, 1}, {1, 1}, {2, 2}}};  // horizontal, vertical
  int restart_interval = 0;
  bool optimize = false;
  bool progressive = false;
  std::function<void(jpeg_compress_struct&)> adjust{};  // runs last, just before compression starts
};

// For `adjust`: every component takes the luma's Huffman tables.
void share_huffman_tables(jpeg_compress_struct& codec);

// `cjpeg -dct int -baseline` of a GRAY8 or RGB picture. RGBA stands for CMYK.
Bytes reference_encode(const ImageView& image, const ReferenceJpegSettings& settings = {});

// `djpeg -dct int` to RGB or GRAY8. With I420, Y42B or Y444, the planes of a file that has that sampling.
Picture reference_decode(std::span<const uint8_t> file, Format format = Format::RGB);

// Whether djpeg refuses the file or warns about it.
bool reference_complains(std::span<const uint8_t> file);

// A generated scene as a 4:2:0 file.
Bytes scene_jpeg(int width, int height, unsigned seed, const ReferenceJpegSettings& settings = {});

}  // namespace cudaimage::test
