#include "tests/kernels/decode/files.hpp"

#include <algorithm>
#include <cstdio>

#include <jpeglib.h>

#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::test {
namespace {

bool one_in(Random& random, int count) { return random_int(random, 1, count) == 1; }

Picture random_content(Random& random, Format format, int width, int height) {
  if (one_in(random, 4)) {
    const int side = random_choice(random, std::array{1, 2, 8, 16});
    const Picture tile(format, side, side);
    fill_noise(tile.view(), random);
    return repeated(tile.view(), width, height);
  }
  Picture picture(format, width, height);
  (one_in(random, 4) ? fill_noise : fill_scene)(picture.view(), random);
  return picture;
}

// libjpeg-turbo takes at most 10 blocks in an MCU, and only factors that divide the largest.
void choose_sampling(Random& random, int components, ReferenceJpegSettings& settings) {
  if (components < 4 && one_in(random, 2)) {
    settings.sampling[0] = {random_int(random, 1, 2), random_int(random, 1, 2)};
    return;
  }
  for (int blocks = INT32_MAX; blocks > 10;) {
    const std::array largest{random_int(random, 1, 4), random_int(random, 1, 4)};
    blocks = 0;
    for (auto& factors : std::span(settings.sampling).first(components)) {
      for (int axis = 0; axis < 2; ++axis) {
        const int divisor = random_int(random, 1, 4);
        factors[axis] = largest[axis] % divisor == 0 ? largest[axis] / divisor : 1;
      }
      blocks += factors[0] * factors[1];
    }
  }
}

// jpeg_set_colorspace resets the sampling.
void change_color_space(jpeg_compress_struct& codec, const ReferenceJpegSettings& settings) {
  if (codec.num_components == 1) return;
  jpeg_set_colorspace(&codec, codec.num_components == 3 ? JCS_RGB : JCS_YCCK);
  for (int index = 0; index < codec.num_components; ++index) {
    codec.comp_info[index].h_samp_factor = settings.sampling[index][0];
    codec.comp_info[index].v_samp_factor = settings.sampling[index][1];
  }
}

// Only optimised tables exist in the slots past the second.
void give_each_component_tables(jpeg_compress_struct& codec) {
  codec.optimize_coding = TRUE;
  for (int index = 0; index < codec.num_components; ++index) {
    codec.comp_info[index].dc_tbl_no = codec.comp_info[index].ac_tbl_no = index;
  }
}

Bytes random_file(Random& random, int width, int height, bool progressive, bool arithmetic) {
  const Format format =
      random_choice(random, std::array{Format::RGB, Format::RGB, Format::RGB, Format::GRAY8, Format::RGBA});
  ReferenceJpegSettings settings{.quality = one_in(random, 6) ? 100 : random_int(random, 1, 99),
                                 .restart_interval = one_in(random, 3) ? random_int(random, 1, 40) : 0,
                                 .optimize = !arithmetic && one_in(random, 3),
                                 .progressive = progressive};
  choose_sampling(random, format_info(format).component_count, settings);
  settings.adjust = [&](jpeg_compress_struct& codec) {
    if (one_in(random, 4)) change_color_space(codec, settings);
    if (one_in(random, 8)) jpeg_set_quality(&codec, random_int(random, 3, 15), FALSE);  // 16-bit quantisers
    if (one_in(random, 6)) share_huffman_tables(codec);
    if (!arithmetic && one_in(random, 6)) give_each_component_tables(codec);
    if (!progressive && one_in(random, 5)) scan_components_apart(codec);
    if (progressive) jpeg_simple_progression(&codec);
    codec.arith_code = arithmetic;
  };
  return reference_encode(random_content(random, format, width, height).view(), settings);
}

}  // namespace

Bytes random_sequential_file(Random& random, int width, int height) {
  return random_file(random, width, height, false, false);
}

Bytes random_fallback_file(Random& random, int width, int height) {
  const int kind = random_int(random, 1, 3);
  return random_file(random, width, height, kind & 1, kind & 2);
}

Bytes mutated(Bytes file, Random& random) {
  const int first =
      one_in(random, 5) ? 2 : static_cast<int>(segment_end(file, find_marker(file, marker::kSos)));
  for (int edits = random_int(random, 1, 3); edits > 0 && std::ssize(file) > first; --edits) {
    const size_t at = random_int(random, first, static_cast<int>(file.size()) - 1);
    const size_t end = std::min<size_t>(at + random_int(random, 1, 60), file.size());
    const auto byte = static_cast<uint8_t>(random());
    switch (random_int(random, 0, 6)) {
      case 0:
        file.resize(at);
        break;
      case 1:
        file = erased(file, at, end);
        break;
      case 2:
        file = inserted(file, at,
                        {marker::kPrefix, one_in(random, 3) ? byte : uint8_t(marker::kRst0 + byte % 8)});
        break;
      case 3:
        std::fill(file.begin() + at, file.begin() + end, 0);
        break;
      case 4:
        std::generate(file.begin() + at, file.begin() + end, std::ref(random));
        break;
      default:
        file[at] ^= 1 << byte % 8;
    }
  }
  return file;
}

void scan_components_apart(jpeg_compress_struct& codec) {
  static constexpr jpeg_scan_info kScans[] = {
      {1, {0}, 0, 63, 0, 0}, {1, {1}, 0, 63, 0, 0}, {1, {2}, 0, 63, 0, 0}, {1, {3}, 0, 63, 0, 0}};
  codec.scan_info = kScans;
  codec.num_scans = codec.num_components;
}

}  // namespace cudaimage::test
