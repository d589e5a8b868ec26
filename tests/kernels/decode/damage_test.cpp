// What cameras get wrong: quirks cost no pixel, and damage is reported and costs no more than in libjpeg.
#include <gtest/gtest.h>

#include <algorithm>

#include "kernels/jpeg/syntax/markers.hpp"
#include "tests/kernels/decode/backends_agree.hpp"
#include "tests/kernels/decode/files.hpp"

namespace cudaimage::test {
namespace {

using jpeg::Quirk;
using namespace std::string_view_literals;

class DecodeFaults : public testing::Test {
 protected:
  void expect_picture(const Bytes& file, const Bytes& clean, std::optional<Quirk> quirk = {}) {
    const Decoded result = decode(workspace_, file);
    EXPECT_EQ(difference(result.picture.view(), reference_decode(clean).view()), "");
    EXPECT_EQ(result.report.damage, "");
    jpeg::QuirkSet expected;
    if (quirk) note(expected, *quirk);
    EXPECT_EQ(jpeg::read_header(file).quirks | result.report.quirks, expected);
  }

  Picture expect_damage(const Bytes& file, const char* cause, const Bytes& like = {}) {
    const Decoded result = decode(workspace_, file);
    EXPECT_EQ(difference(result.picture.view(), reference_decode(like.empty() ? file : like).view()), "");
    EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, result.report.damage);
    return result.picture;
  }

  static Bytes before_each(Bytes file, uint8_t first, uint8_t last, const Bytes& bytes) {
    std::vector<size_t> offsets = find_markers(file, first, last);
    for (; !offsets.empty(); offsets.pop_back()) file = inserted(file, offsets.back(), bytes);
    return file;
  }

  static size_t scan_start(const Bytes& file) { return segment_end(file, find_marker(file, marker::kSos)); }

  const Bytes plain_ = scene_jpeg(96, 64, 1);
  const Bytes restarts_ = scene_jpeg(96, 64, 2, {.restart_interval = 2});
  Workspace workspace_{backend()};
};

TEST_F(DecodeFaults, MissingHuffmanTablesAreTheStandardOnes) {
  const Bytes optimised = scene_jpeg(96, 64, 1, {.optimize = true});
  expect_picture(optimised, optimised);
  expect_picture(without_segments(plain_, marker::kDht), plain_, Quirk::MissingHuffmanTables);
}

TEST_F(DecodeFaults, TheEndOfTheFileMayBeAnything) {
  const Bytes no_eoi = slice(plain_, 0, plain_.size() - 2);
  expect_picture(no_eoi, plain_);
  expect_picture(slice(plain_, 0, plain_.size() - 1), plain_);
  expect_picture(inserted(no_eoi, no_eoi.size(), Bytes(3000, 0)), plain_, Quirk::SpareBytes);
  for (const Bytes& tail :
       {Bytes{marker::kPrefix, marker::kEoi}, Bytes(700, 0), Bytes(700, 0xFF), restarts_}) {
    expect_picture(inserted(plain_, plain_.size(), tail), plain_);
  }
}

TEST_F(DecodeFaults, FillBytesBeforeMarkers) {
  for (const size_t count : {1, 1000}) {
    const Bytes file = before_each(restarts_, marker::kSof0, marker::kRst7, Bytes(count, 0xFF));
    expect_picture(before_each(file, marker::kEoi, marker::kCom, Bytes(count, 0xFF)), restarts_);
  }
}

TEST_F(DecodeFaults, FillBytesBeforeStuffing) {
  const Bytes clean = scene_jpeg(96, 64, 1, {.quality = 100});
  const size_t prefix = std::find(clean.begin() + scan_start(clean), clean.end(), 0xFF) - clean.begin();
  ASSERT_EQ(clean[prefix + 1], marker::kStuffing);
  for (const size_t count : {1, 1000}) expect_picture(inserted(clean, prefix, Bytes(count, 0xFF)), clean);
}

TEST_F(DecodeFaults, SpareBytesBeforeMarkers) {
  expect_picture(before_each(plain_, marker::kSos, marker::kDqt, {1, 0xFF, 0, 3}), plain_, Quirk::SpareBytes);
  expect_picture(inserted(plain_, 2, {0xFF, marker::kDht, 0, 1}), plain_, Quirk::SpareBytes);
  for (const size_t count : {1, 40, 600}) {
    expect_picture(before_each(plain_, marker::kEoi, marker::kEoi, Bytes(count, 0x5A)), plain_,
                   Quirk::SpareBytes);
    expect_picture(before_each(restarts_, marker::kRst0, marker::kRst7, Bytes(count, 0x5A)), restarts_,
                   Quirk::SpareBytes);
  }
}

TEST_F(DecodeFaults, OddApplicationSegments) {
  expect_picture(with_segment(plain_, marker::kApp0, "JF"), plain_);
  expect_picture(with_segment(plain_, marker::kApp0 + 4, ""), plain_);
  expect_picture(with_segment(plain_, marker::kApp0 + 9, "\xFF\xD9\xFF\xD8\xFF"), plain_);
  const std::string long_adobe = std::string("Adobe\0\x64\0\0\0\0\1"sv) + std::string(24, '\0');
  expect_picture(with_segment(without_segments(plain_, marker::kApp0), marker::kApp14, long_adobe), plain_);
}

TEST_F(DecodeFaults, WrongSpectralFields) {
  Bytes file = plain_;
  std::ranges::copy(Bytes{1, 5, 1}, &file[scan_start(file) - 3]);
  expect_picture(file, plain_, Quirk::WrongSpectralFields);
}

TEST_F(DecodeFaults, ACutScanEndsInGrey) {
  for (const Bytes& file : {plain_, restarts_}) {
    for (size_t size = scan_start(file); size < file.size() * 3 / 4; size += 1 + 970 / rounds(10)) {
      SCOPED_TRACE(size);
      const Picture picture = expect_damage(slice(file, 0, size), "ends before");
      EXPECT_EQ(sample(picture.view(), 1, 95, 63), 128);
    }
  }
  const size_t restart = find_marker(restarts_, marker::kRst0 + 5);
  for (size_t size = restart - 1; size <= restart + 3; ++size)
    expect_damage(slice(restarts_, 0, size), "ends before");
}

TEST_F(DecodeFaults, LostAndMisnumberedRestartMarkers) {
  const size_t restart = find_marker(restarts_, marker::kRst0 + 3);
  const Picture picture = expect_damage(erased(restarts_, restart, restart + 2), "restart marker");
  const Rectangle last_row{0, 48, 96, 16};
  EXPECT_EQ(difference(picture.view().crop(last_row), reference_decode(restarts_).view().crop(last_row)), "");
  for (const int number : {0, 1, 2, 4, 5, 6, 7}) {
    Bytes file = restarts_;
    file[restart + 1] = marker::kRst0 + number;
    expect_damage(file, "restart marker");
  }
}

TEST_F(DecodeFaults, AFalseMarkerEndsTheScan) {
  const size_t middle = (scan_start(plain_) + plain_.size()) / 2;
  expect_damage(inserted(plain_, middle, {0xFF, marker::kApp1, 0xF0, 0}), "ends before",
                slice(plain_, 0, middle));
}

TEST_F(DecodeFaults, AnInvalidCode) {
  const size_t restart = find_marker(restarts_, marker::kRst0 + 3);
  const Bytes file = inserted(restarts_, restart + 2, {0xFF, 0, 0xFF, 0});
  expect_damage(inserted(file, find_marker(file, marker::kRst0 + 4), Bytes(400, 0x2A)), "invalid code");
}

TEST_F(DecodeFaults, AComponentWithoutAScanIsGrey) {
  const Bytes file = scene_jpeg(96, 64, 3, {.adjust = scan_components_apart});
  expect_damage(slice(file, 0, find_markers(file, marker::kSos, marker::kSos)[2]), "scan is missing");
}

TEST_F(DecodeFaults, AnIncompleteProgressiveFileIsSmoothedAsByDjpeg) {
  const Bytes file = scene_jpeg(96, 64, 4, {.progressive = true});
  const std::vector<size_t> scans = find_markers(file, marker::kSos, marker::kSos);
  expect_damage(slice(file, 0, segment_end(file, scans[1]) + 3), "ends before");
  Bytes broken = file;
  broken[segment_end(file, scans[3]) - 2] = 99;  // the end of its band
  expect_damage(broken, "broken header", slice(file, 0, scans[3]));
}

TEST_F(DecodeFaults, ProgressiveFilesCutInAnyScanAreDjpegs) {
  Random random(2);
  for (int round = 0; round < rounds_by_speed(600, 600, 40) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const int width = random_int(random, 1, 120);
    const Bytes file = random_progressive_file(random, width, random_int(random, 1, 90));
    const size_t begin =
        segment_end(file, random_choice(random, find_markers(file, marker::kSos, marker::kSos)));
    size_t end = begin;
    while (file[end] != marker::kPrefix || file[end + 1] == marker::kStuffing ||
           (file[end + 1] & ~7) == marker::kRst0)
      ++end;
    const Bytes cut = slice(file, 0, random_int(random, int(begin), int(end)));
    EXPECT_EQ(difference(decode(workspace_, cut).picture.view(), reference_decode(cut).view()), "");
  }
}

TEST_F(DecodeFaults, ALosslessFileLosesOnlyTheDamagedInterval) {
  const Picture image = scene_picture(Format::GRAY16_LE, 60, 40);
  const Bytes file = lossless_jpeg(image.view(), {.predictor = 4, .restart_rows = 10});
  const size_t restart = find_marker(file, marker::kRst0 + 1);
  const Decoded result = decode(workspace_, erased(file, restart - 500, restart), Format::GRAY16_LE);
  EXPECT_NE(result.report.damage, "");
  for (const Rectangle& whole : {Rectangle{0, 0, 60, 12}, Rectangle{0, 20, 60, 20}})
    EXPECT_EQ(difference(result.picture.view().crop(whole), image.view().crop(whole)), "");
  EXPECT_EQ(sample(result.picture.view(), 0, 30, 19), 32768);
}

// Only scans of several hundred blocks are decoded by guessing.
TEST_F(DecodeFaults, LargerMutatedProgressiveFilesAreTheCpus) {
  Random random(3);
  Workspace on_cpu(Backend::Cpu);
  for (int round = 0; round < rounds_by_speed(600, 5, 12); ++round) {
    const Bytes file = random_progressive_file(random, 200, random_int(random, 190, 260));
    ASSERT_EQ(compare_backends(mutated(file, random), Format::RGB, workspace_, on_cpu).disagreement, "")
        << "round " << round;
  }
}

TEST_F(DecodeFaults, MutatedFramesHarmNoOtherFrame) {
  constexpr int kMutantsOfAFile = 10;
  Random random(5);
  Workspace on_cpu(Backend::Cpu);
  const Bytes good = scene_jpeg(40, 24, 6);
  const Picture expected = reference_decode(good);
  Bytes original;
  int damaged = 0;
  const int count = rounds_by_speed(10000, 2000, 140);
  for (int round = 0; round < count; ++round) {
    if (round % kMutantsOfAFile == 0) {
      const int longest = round % 500 == 100 ? 300 : 70;
      const int width = random_int(random, longest / 2, longest), height = random_int(random, 1, longest);
      original = random_file_of_any_kind(random, width, height);
    }
    const Agreement result = compare_backends(
        mutated(original, random), round % 2 == 0 ? Format::RGB : Format::RGBA64_LE, workspace_, on_cpu);
    ASSERT_EQ(result.disagreement, "") << "round " << round;
    damaged += result.damaged;
    const Decoded next = decode(workspace_, good);
    ASSERT_EQ(next.report.damage + difference(next.picture.view(), expected.view()), "") << "round " << round;
  }
  EXPECT_GT(damaged, count / 4);
}

}  // namespace
}  // namespace cudaimage::test
