#include "tests/support/hard_jpeg.hpp"

#include <cstdio>

#include <jpeglib.h>

#include "tests/support/deep_jpeg.hpp"
#include "tests/support/jpeg_bytes.hpp"
#include "tests/support/reference_jpeg.hpp"

namespace cudaimage::test {
namespace {

// Both tables have one code, so that every bit pattern decodes, and no wrong guess shows itself.
Bytes without_ends_of_block(int width, int height, Random& random) {
  const Picture tile(Format::RGB, 1, 1);
  Bytes file = reference_encode(repeated(tile.view(), width, height).view(), {.quality = 100});
  file.resize(segment_end(file, find_marker(file, marker::kSos)));
  file = without_segments(file, marker::kDht);
  for (const char slot : {0x00, 0x01, 0x10, 0x11}) {
    std::string table(18, '\0');
    table[0] = slot;
    table[1] = table[17] = 1;
    file = with_segment(file, marker::kDht, table);
  }
  constexpr int kMcuBytes = 6 * 64 * 2 / 8;
  for (int index = 0; index < divide_up(width, 16) * divide_up(height, 16) * kMcuBytes; ++index)
    file.push_back(random() % 2 == 0 ? 0x11 : 0x44);
  return join({file, {marker::kPrefix, marker::kEoi}});
}

// 78 passes: seven bands, bit by bit.
std::vector<jpeg_scan_info> longest_script() {
  constexpr int kBits = 11, kBandSize = 9;
  std::vector<jpeg_scan_info> scans{{3, {0, 1, 2}, 0, 0, 0, 0}};
  for (int bit = kBits - 1; bit >= 0; --bit) {
    for (int band = 0; band < 3 * 7; ++band) {
      const int first = 1 + band / 3 * kBandSize;
      scans.push_back({1, {band % 3}, first, first + kBandSize - 1, bit == kBits - 1 ? 0 : bit + 1, bit});
    }
  }
  return scans;
}

}  // namespace

std::vector<HardFile> hard_files(int width, int height) {
  Random random(1);
  const Picture noise(Format::RGB, width, height), deep_noise(Format::GRAY16_LE, width, height);
  fill_noise(noise.view(), random);
  fill_noise(deep_noise.view(), random);
  const Picture periodic = repeated(noise.view().crop({0, 0, 8, 8}), width, height);
  const std::vector<jpeg_scan_info> script = longest_script();
  const auto use_script = [&](jpeg_compress_struct& codec) {
    codec.scan_info = script.data();
    codec.num_scans = static_cast<int>(script.size());
  };
  return {
      {"no end-of-block codes", without_ends_of_block(width, height, random)},
      {"periodic noise at quality 100", reference_encode(periodic.view(), {.quality = 100})},
      {"progressive noise at quality 100",
       reference_encode(noise.view(), {.quality = 100, .progressive = true})},
      {"progressive periodic noise",
       reference_encode(periodic.view(), {.quality = 100, .progressive = true})},
      {"progressive noise in 232 scans",
       reference_encode(noise.view(), {.quality = 100, .adjust = use_script})},
      {"lossless noise", lossless_jpeg(deep_noise.view(), {.predictor = 7}), true},
  };
}

}  // namespace cudaimage::test
