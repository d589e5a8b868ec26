#include <gtest/gtest.h>

#include <algorithm>

#include "kernels/jpeg/syntax/header.hpp"
#include "kernels/jpeg/syntax/markers.hpp"
#include "tests/kernels/decode/files.hpp"

namespace cudaimage::test {
namespace {

using jpeg::Quirk;
using namespace std::string_literals;

class DecodeHeader : public testing::Test {
 protected:
  static void expect_refusal(std::span<const uint8_t> file, const char* cause,
                             uint64_t max_pixels = kDefaultMaxPixels) {
    try {
      jpeg::read_header(file, max_pixels);
      ADD_FAILURE() << "no refusal for " << cause;
    } catch (const UnusableFile& error) {
      EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, error.what());
    }
  }

  // With `bytes` written `offset` bytes past a marker.
  static Bytes edited(Bytes file, uint8_t code, size_t offset, const Bytes& bytes) {
    std::ranges::copy(bytes, &file[find_marker(file, code) + offset]);
    return file;
  }
  Bytes edited(uint8_t code, size_t offset, const Bytes& bytes) const {
    return edited(file_, code, offset, bytes);
  }

  // Its last scan is repeated until it has `count`.
  static Bytes with_scans(Bytes file, size_t count) {
    const std::vector<size_t> scans = find_markers(file, marker::kSos, marker::kSos);
    const Bytes last_scan(file.begin() + scans.back(), file.end() - 2);
    for (size_t number = scans.size(); number < count; ++number)
      file = inserted(file, scans.back(), last_scan);
    return file;
  }

  static bool has(const jpeg::Header& header, Quirk quirk) {
    return header.quirks[static_cast<size_t>(quirk)];
  }

  jpeg::Header header_with_exif(const std::string& tiff) const {
    return jpeg::read_header(with_segment(file_, marker::kApp1, "Exif\0\0"s + tiff));
  }

  const Bytes file_ = scene_jpeg(40, 24, 1);
};

TEST_F(DecodeHeader, NamesTheKindsThatItDoesNotDecode) {
  expect_refusal(Bytes{0x89, 'P', 'N', 'G'}, "not a JPEG");
  expect_refusal({}, "not a JPEG");
  expect_refusal(edited(marker::kSof0, 4, {10}), "10-bit");
  expect_refusal(edited(marker::kSof0, 1, {marker::kSof0 + 9, 0, 17, 12}), "12-bit JPEG with arithmetic");
  expect_refusal(edited(marker::kSof0, 1, {marker::kSof3, 0, 17, 17}), "17-bit lossless");
  expect_refusal(edited(marker::kSof0, 1, {marker::kSof11}), "lossless");
  expect_refusal(edited(marker::kSof0, 1, {marker::kSof55}), "JPEG-LS");
  expect_refusal(edited(marker::kSof0, 1, {marker::kSof0 + 5}), "hierarchical");
  expect_refusal(edited(marker::kSof0, 5, {0, 0}), "DNL");
}

TEST_F(DecodeHeader, NamesWhatIsBroken) {
  expect_refusal(edited(marker::kSof0, 7, {0, 0}), "width");
  expect_refusal(edited(marker::kSof0, 11, {0x50}), "sampling factor");
  expect_refusal(edited(marker::kSof0, 11, {0x44}), "more than 10 blocks");
  expect_refusal(edited(marker::kSos, 5, {77}), "component");
  expect_refusal(edited(marker::kSos, 6, {0x22}), "Huffman table is missing");
  expect_refusal(edited(marker::kDht, 5, {1, 0}), "Huffman table is broken");
  expect_refusal(without_segments(file_, marker::kDqt), "quantisation table is missing");
  expect_refusal(without_segments(file_, marker::kSof0), "before the frame header");
  for (size_t size = 2; size < segment_end(file_, find_marker(file_, marker::kSos)); ++size) {
    expect_refusal(std::span(file_).first(size), "cut off");
  }
}

TEST_F(DecodeHeader, LimitsThePixels) {
  EXPECT_EQ(jpeg::read_header(file_, 40 * 24).width, 40);
  expect_refusal(file_, "max-pixels", 40 * 24 - 1);
  expect_refusal(edited(marker::kSof0, 5, {0xFF, 0xDC, 0xFF, 0xDC}), "max-pixels");
  expect_refusal(edited(marker::kSof0, 5, {0, 1, 0xFF, 0xDD}), "65500");
}

TEST_F(DecodeHeader, LimitsTheBytes) {
  // Its pages are never touched.
  const Buffer huge(Memory::Pageable, jpeg::kMaxFileBytes + 1);
  std::ranges::copy(file_, huge.data());
  EXPECT_EQ(jpeg::read_header({huge.data(), jpeg::kMaxFileBytes}).width, 40);
  expect_refusal({huge.data(), jpeg::kMaxFileBytes + 1}, "512 MiB");
}

TEST_F(DecodeHeader, LimitsTheScans) {
  const Bytes file = scene_jpeg(8, 8, 1, {.progressive = true});
  EXPECT_EQ(jpeg::read_header(with_scans(file, jpeg::kMaxScans)).width, 8);
  expect_refusal(with_scans(file, jpeg::kMaxScans + 1), "500 scans");
}

TEST_F(DecodeHeader, LimitsThePassesOverALargePicture) {
  const Bytes small = reference_encode(Picture(Format::GRAY8, 8, 8).view(), {.progressive = true});
  const Bytes file = edited(small, marker::kSof0 + 2, 5, {16, 0, 16, 0});
  EXPECT_EQ(jpeg::read_header(with_scans(file, jpeg::kMaxPasses)).width, 4096);
  expect_refusal(with_scans(file, jpeg::kMaxPasses + 1), "80 passes");
}

TEST_F(DecodeHeader, NamesWhatIsBrokenInALosslessFile) {
  const Picture image(Format::GRAY16_LE, 8, 8);
  const Bytes sound = lossless_jpeg(image.view(), {.precision = 4, .restart_rows = 1});
  expect_refusal(edited(sound, marker::kSos, 7, {8}), "predictor");
  expect_refusal(edited(sound, marker::kSos, 9, {4}), "point transform");
  expect_refusal(edited(sound, marker::kDri, 5, {9}), "restart interval");
}

TEST_F(DecodeHeader, ReadsTheOrientationInBothByteOrders) {
  EXPECT_EQ(jpeg::read_header(file_).metadata.orientation, Orientation::Upright);
  for (char value = 1; value <= 8; ++value) {
    const std::string little = "II*\0\10\0\0\0\1\0\x12\1\3\0\1\0\0\0"s + value + "\0\0\0"s;
    const std::string big = "MM\0*\0\0\0\10\0\1\1\x12\0\3\0\0\0\1\0"s + value + "\0\0"s;
    for (const jpeg::Header& header : {header_with_exif(little), header_with_exif(big)}) {
      EXPECT_EQ(header.metadata.orientation, static_cast<Orientation>(value));
      EXPECT_TRUE(header.quirks.none());
    }
  }
}

TEST_F(DecodeHeader, BrokenExifIsUpright) {
  for (const std::string& tiff : {"II*"s, "II*\0\xFF\xFF\xFF\xFF"s, "II*\0\10\0\0\0\xFF\xFF\0\0"s,
                                  "II*\0\10\0\0\0\1\0\x12\1\3\0\1\0\0\0\11\0\0\0"s}) {
    const jpeg::Header header = header_with_exif(tiff);
    EXPECT_EQ(header.metadata.orientation, Orientation::Upright);
    EXPECT_TRUE(has(header, Quirk::BrokenExif));
  }
}

TEST_F(DecodeHeader, JoinsIccChunksInAnyOrder) {
  const Bytes first = with_segment(file_, marker::kApp2, "ICC_PROFILE\0\1\2xy"s);
  const jpeg::Header whole = jpeg::read_header(with_segment(first, marker::kApp2, "ICC_PROFILE\0\2\2z"s));
  EXPECT_EQ(whole.metadata.icc_profile, (Bytes{'x', 'y', 'z'}));
  EXPECT_TRUE(whole.quirks.none());
  const jpeg::Header half = jpeg::read_header(first);
  EXPECT_TRUE(half.metadata.icc_profile.empty());
  EXPECT_TRUE(has(half, Quirk::BrokenIccProfile));
}

TEST_F(DecodeHeader, ReadsThePixelAspectRatio) {
  const auto aspect = [&](const Bytes& unit_and_densities) {
    const jpeg::Metadata metadata = jpeg::read_header(edited(marker::kApp0, 11, unit_and_densities)).metadata;
    return std::pair(metadata.pixel_aspect_width, metadata.pixel_aspect_height);
  };
  EXPECT_EQ(aspect({0, 0, 32, 0, 30}), std::pair(16, 15));
  EXPECT_EQ(aspect({1, 0, 200, 0, 100}), std::pair(1, 2));
  EXPECT_EQ(aspect({0, 0, 0, 0, 5}), std::pair(1, 1));
}

}  // namespace
}  // namespace cudaimage::test
