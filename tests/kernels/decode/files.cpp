#include "tests/kernels/decode/files.hpp"

#include <algorithm>
#include <cstdio>

#include <jpeglib.h>

#include "kernels/jpeg/syntax/markers.hpp"

namespace cudaimage::test {
namespace {

bool one_in(Random& random, int count) { return random_int(random, 1, count) == 1; }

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

// Any order of first scans and refinements that T.81 allows. It may stop before the last bits.
std::vector<jpeg_scan_info> random_script(Random& random, int components) {
  std::vector<jpeg_scan_info> scans;
  scans.reserve(components);
  const int dc_bit = random_int(random, 0, 3);
  const bool dc_apart = one_in(random, 3);
  for (int index = 0; index < (dc_apart ? components : 1); ++index)
    scans.push_back({dc_apart ? 1 : components, {index, 1, 2, 3}, 0, 0, 0, dc_bit});
  std::vector<std::array<int, DCTSIZE2>> low_bits(components);  // -1 before the first scan
  for (auto& bits : low_bits) bits.fill(-1);
  int dc_left = dc_bit;
  for (int tries = random_choice(random, std::array{4, 20, 60}); tries > 0; --tries) {
    if (dc_left > 0 && one_in(random, 5)) {
      scans.push_back({components, {0, 1, 2, 3}, 0, 0, dc_left, dc_left - 1});
      --dc_left;
    }
    const int index = random_int(random, 0, components - 1);
    auto& bits = low_bits[index];
    int first = random_choice(random, std::array{1, random_int(random, 1, 9), random_int(random, 1, 63)}),
        last = first;
    const int before = bits[first], longest = one_in(random, 2) ? 63 : random_int(random, 0, 20);
    if (before == 0) continue;
    while (first > 1 && bits[first - 1] == before && longest == 63) --first;
    while (last < 63 && last - first < longest && bits[last + 1] == before) ++last;
    const int bit = before < 0 ? random_int(random, 0, 3) : before - 1;
    std::fill(bits.begin() + first, bits.begin() + last + 1, bit);
    scans.push_back({1, {index}, first, last, std::max(before, 0), bit});
  }
  return scans;
}

Bytes random_file(Random& random, int width, int height, bool progressive, bool arithmetic) {
  const Format format =
      random_choice(random, std::array{Format::RGB, Format::RGB, Format::RGB, Format::GRAY8, Format::RGBA});
  ReferenceJpegSettings settings{.quality = one_in(random, 6) ? 100 : random_int(random, 1, 99),
                                 .restart_interval = one_in(random, 3) ? random_int(random, 1, 40) : 0,
                                 .optimize = !arithmetic && one_in(random, 3),
                                 .progressive = progressive};
  choose_sampling(random, format_info(format).component_count, settings);
  std::vector<jpeg_scan_info> script;
  if (progressive && !one_in(random, 3)) script = random_script(random, format_info(format).component_count);
  settings.adjust = [&](jpeg_compress_struct& codec) {
    if (one_in(random, 4)) change_color_space(codec, settings);
    if (one_in(random, 8)) jpeg_set_quality(&codec, random_int(random, 3, 15), FALSE);  // 16-bit quantisers
    if (one_in(random, 6)) share_huffman_tables(codec);
    if (!arithmetic && one_in(random, 6)) give_each_component_tables(codec);
    if (!progressive && one_in(random, 5)) scan_components_apart(codec);
    if (progressive) jpeg_simple_progression(&codec);
    if (!script.empty()) codec.scan_info = script.data();
    if (!script.empty()) codec.num_scans = static_cast<int>(script.size());
    codec.arith_code = arithmetic;
  };
  return reference_encode(random_content(random, format, width, height).view(), settings);
}

}  // namespace

Bytes random_sequential_file(Random& random, int width, int height) {
  return random_file(random, width, height, false, false);
}

Bytes random_progressive_file(Random& random, int width, int height) {
  return random_file(random, width, height, true, false);
}

Bytes random_arithmetic_file(Random& random, int width, int height) {
  return random_file(random, width, height, one_in(random, 2), true);
}

LosslessSettings random_lossless_settings(Random& random) {
  LosslessSettings settings{.components = random_int(random, 1, 4),
                            .precision = one_in(random, 3) ? 16 : random_int(random, 2, 16),
                            .predictor = random_int(random, 1, 7),
                            .restart_rows = one_in(random, 3) ? random_int(random, 1, 40) : 0,
                            .scans_apart = one_in(random, 4)};
  if (one_in(random, 4)) settings.point_transform = random_int(random, 0, settings.precision - 1);
  if (one_in(random, 5)) settings.first_sampling_x = 2;
  if (one_in(random, 8)) settings.first_sampling_y = 2;
  return settings;
}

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

Bytes random_file_of_any_kind(Random& random, int width, int height) {
  const int kind = random_int(random, 0, 11);
  if (kind == 0) return random_arithmetic_file(random, width, height);
  if (kind <= 2) {
    const Picture content = random_content(random, Format::RGBA64_LE, width, height);
    return lossless_jpeg(content.view(), random_lossless_settings(random));
  }
  const Bytes file = random_file(random, width, height, kind <= 6, false);
  return kind == 6 || kind == 7 ? with_twelve_bits(file) : file;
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
