// Sound files give libjpeg-turbo's pixels.
#include <gtest/gtest.h>

#include <atomic>

#include "kernels/jpeg/syntax/markers.hpp"
#include "tests/kernels/decode/decoding.hpp"
#include "tests/kernels/decode/files.hpp"
#include "tests/support/hard_jpeg.hpp"

namespace cudaimage::test {
namespace {

class DecodePixels : public testing::Test {
 protected:
  void expect_exact(const Bytes& file, Format format = Format::RGB, std::optional<bool> fallback = false) {
    const Picture expected = reference_decode(file, format);
    const ImageLayout layout =
        random_layout(random_, format, expected.layout().width, expected.layout().height);
    // A small progressive file takes the kernels that guess only in a thorough attempt.
    const jpeg::DecodeSettings settings{
        .attempt = ++decodings_ % 2 == 0 && !jpeg::read_header(file).is_quick ? jpeg::Attempt::Thorough
                                                                              : jpeg::Attempt::Quick,
        .aim = decodings_ % 3 == 0 ? jpeg::Aim::Throughput : jpeg::Aim::Latency};
    const Decoded result = decode_into(layout, workspace_, file, settings);
    EXPECT_EQ(difference(result.picture.view(), expected.view()), "");
    EXPECT_TRUE(result.picture.padding_intact());
    EXPECT_EQ(result.report.damage, "");
    if (fallback) {
      EXPECT_EQ(result.report.cpu_fallback, *fallback);
    }
    EXPECT_TRUE(result.report.quirks.none());
  }

  // libjpeg-turbo gives the planes of only those files whose sampling is the format's.
  void expect_exact_in_all_it_gives(const Bytes& file, bool fallback) {
    const jpeg::Header header = jpeg::read_header(file);
    expect_exact(file, Format::RGB, fallback);
    if (header.natural_format == Format::I420 || header.natural_format == Format::Y42B) {
      expect_exact(file, header.natural_format, fallback);
    } else if (header.color_space != jpeg::ColorSpace::Cmyk && header.color_space != jpeg::ColorSpace::Ycck) {
      expect_exact(file, Format::GRAY8, fallback);
    }
  }

  void expect_small_files_exact(Bytes (*random_file)(Random&, int, int), int count, bool fallback) {
    for (int round = 0; round < count && !HasFailure(); ++round) {
      SCOPED_TRACE(round);
      const int width = random_side();
      expect_exact_in_all_it_gives(random_file(random_, width, random_side()), fallback);
    }
  }

  int random_side() { return random_int(random_, 1, random_choice(random_, std::array{6, 40, 150})); }

  int decodings_ = 0;
  Random random_{1};
  Workspace workspace_{backend()};
};

TEST_F(DecodePixels, RandomSequentialFiles) {
  expect_small_files_exact(random_sequential_file, rounds_by_speed(300, 400, 60), false);
}

TEST_F(DecodePixels, RandomSequentialFilesOfManyTiles) {
  const int longest = emulated() ? 300 : 700;
  for (int round = 0; round < rounds_by_speed(30, 10, 10) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const int width = random_int(random_, 150, longest), height = random_int(random_, 150, longest);
    const Bytes file = random_sequential_file(random_, width, height);
    const bool may_lack_ends_of_block = std::ssize(file) > width * height / 2;
    expect_exact(file, Format::RGB, may_lack_ends_of_block ? std::nullopt : std::optional(false));
  }
}

TEST_F(DecodePixels, RandomProgressiveFiles) {
  expect_small_files_exact(random_progressive_file, rounds_by_speed(400, 400, 30), false);
}

TEST_F(DecodePixels, RandomProgressiveFilesOfManyWaves) {
  const int longest = emulated() ? 450 : 900;
  for (int round = 0; round < rounds_by_speed(40, 10, 3) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const int width = random_int(random_, 370, longest);
    expect_exact(random_progressive_file(random_, width, random_int(random_, 370, longest)));
  }
}

TEST_F(DecodePixels, RandomArithmeticFiles) {
  expect_small_files_exact(random_arithmetic_file, rounds(30), true);
}

TEST_F(DecodePixels, ShortRestartIntervals) {
  for (const int interval : {1, 2, 5}) expect_exact(scene_jpeg(410, 270, 1, {.restart_interval = interval}));
}

// Some of these may go to the CPU.
TEST_F(DecodePixels, TheHardestFiles) {
  for (const HardFile& file : full_size_run() ? hard_files(1920, 1080) : hard_files(64, 48)) {
    if (file.is_lossless) continue;
    const Decoded result = decode(workspace_, file.bytes, Format::I420);
    EXPECT_EQ(result.report.damage +
                  difference(result.picture.view(), reference_decode(file.bytes, Format::I420).view()),
              "")
        << file.name;
  }
}

TEST_F(DecodePixels, TheCpuTakesOverWithTheSamePixels) {
  for (const bool progressive : {false, true}) {
    const Bytes file = scene_jpeg(90, 70, 1, {.progressive = progressive});
    BackendPicture output(Picture(Format::RGB, 90, 70), workspace_.stream());
    const jpeg::DecodeReport report = jpeg::decode(jpeg::read_header(file), file, output.view(),
                                                   {.attempt = jpeg::Attempt::OnCpu}, workspace_);
    EXPECT_EQ(report.cpu_fallback, on_cuda());
    EXPECT_EQ(difference(output.download().view(), reference_decode(file).view()), "");
  }
}

TEST_F(DecodePixels, AnInterruptionAtAnyPointHarmsNoOtherFile) {
  const Bytes plain = scene_jpeg(40, 30, 1), progressive = scene_jpeg(40, 30, 1, {.progressive = true});
  const BackendPicture output(Picture(Format::RGB, 40, 30), workspace_.stream());
  const auto is_interrupted = [&](const Bytes& file, jpeg::Attempt attempt, int at_check) {
    std::atomic<int> checks = 0;
    try {
      const Interruption interruption([&] { return checks++ >= at_check; });
      jpeg::decode(jpeg::read_header(file), file, output.view(), {.attempt = attempt}, workspace_);
      return false;
    } catch (const Interrupted&) {
      return true;
    }
  };
  using enum jpeg::Attempt;
  for (const auto& [file, attempt] :
       {std::pair(progressive, Thorough),
        {progressive, OnCpu},
        {plain, OnCpu},
        {with_twelve_bits(plain), OnCpu},
        {lossless_jpeg(scene_picture(Format::GRAY16_LE, 40, 30).view()), OnCpu}}) {
    int check = 0;
    for (; is_interrupted(file, attempt, check); ++check) expect_exact(check == 0 ? progressive : plain);
    EXPECT_GT(check, 0);
  }
}

TEST_F(DecodePixels, ScansThatHardlyResynchronise) {
  const int side = !full_size_run() ? 208 : 1040;
  const auto noise = [&](int period, const ReferenceJpegSettings& settings) {
    const Picture tile(Format::RGB, period, period);
    fill_noise(tile.view(), random_);
    return reference_encode(repeated(tile.view(), side, side).view(), settings);
  };
  expect_exact(noise(1, {}), Format::I420);
  expect_exact(noise(1, {.optimize = true}), Format::I420);
  expect_exact(noise(16, {}), Format::I420);
  expect_exact(noise(16, {.quality = 100}), Format::I420);
  expect_exact(noise(side, {.quality = 100}), Format::I420);
  expect_exact(noise(side, {.adjust = share_huffman_tables}), Format::I420);
}

TEST_F(DecodePixels, DenseScansOfEveryShape) {
  const int side = !full_size_run() ? 96 : 640;
  const Picture noise(Format::RGB, side, side), grey_noise(Format::GRAY8, side, side);
  fill_noise(noise.view(), random_);
  fill_noise(grey_noise.view(), random_);
  const ReferenceJpegSettings shapes[] = {
      {.quality = 100, .sampling = {{{1, 1}, {1, 1}, {1, 1}}}},
      {.quality = 100, .sampling = {{{2, 1}, {1, 1}, {1, 1}}}},
      {.quality = 100, .restart_interval = 7},
      {.quality = 100, .adjust = share_huffman_tables},
  };
  for (const ReferenceJpegSettings& settings : shapes) expect_exact(reference_encode(noise.view(), settings));
  expect_exact(reference_encode(grey_noise.view(), {.quality = 100}), Format::GRAY8);
  // With fitted tables only luck brings a guess into step, so either processor may decode it.
  expect_exact(reference_encode(noise.view(), {.quality = 100, .optimize = true}), Format::RGB, std::nullopt);
}

TEST_F(DecodePixels, TheLongestSides) {
  if (!full_size_run()) GTEST_SKIP() << "too slow here";
  expect_exact(scene_jpeg(jpeg::kMaxSide, 3, 1));
  expect_exact(scene_jpeg(3, jpeg::kMaxSide, 2));
}

TEST_F(DecodePixels, AHundredMegapixels) {
  if (!full_size_run()) GTEST_SKIP() << "too slow here";
  const Picture tile(Format::RGB, 1001, 703);
  fill_scene(tile.view(), random_);
  const Bytes file = reference_encode(repeated(tile.view(), 12241, 8171).view());
  EXPECT_EQ(difference(decode(workspace_, file, Format::I420).picture.view(),
                       reference_decode(file, Format::I420).view()),
            "");
}

// Its bit positions need all of 32 bits. Every row of equal blocks after the first has the same bytes.
TEST_F(DecodePixels, TheLargestFile) {
  if (!on_gpu() || rounds(100) < 100) GTEST_SKIP() << "too slow here";
  constexpr int kWidth = 16384, kRowHeight = jpeg::kBlockSide;
  const Picture tile(Format::RGB, kRowHeight, kRowHeight);
  fill_noise(tile.view(), random_);
  const auto encode_rows = [&](int rows) {
    return reference_encode(repeated(tile.view(), kWidth, rows * kRowHeight).view(),
                            {.quality = 100, .sampling = {{{1, 1}, {1, 1}, {1, 1}}}});
  };
  const Bytes three_rows = encode_rows(3);
  const size_t row_bytes = three_rows.size() - encode_rows(2).size();
  const auto middle = three_rows.begin() + std::ssize(three_rows) / 2;
  Bytes file(three_rows.begin(), middle);
  file.reserve(jpeg::kMaxFileBytes);
  int height = 3 * kRowHeight;
  for (size_t size = three_rows.size(); (size += row_bytes) <= jpeg::kMaxFileBytes; height += kRowHeight) {
    file.insert(file.end(), middle, middle + row_bytes);
  }
  file.insert(file.end(), middle, three_rows.end());
  std::ranges::copy(Bytes{uint8_t(height >> 8), uint8_t(height)},
                    &file[find_marker(three_rows, jpeg::marker::kSof0) + 5]);

  const Decoded result = decode(workspace_, file, Format::GRAY8);
  const Picture expected = repeated(reference_decode(three_rows, Format::GRAY8).view(), kWidth, height);
  EXPECT_EQ(result.report.damage + difference(result.picture.view(), expected.view()), "");
}

TEST_F(DecodePixels, FromPinnedMemoryAtAnyOffset) {
  const Bytes file = scene_jpeg(90, 70, 1);
  Stream& stream = workspace_.stream();
  for (const size_t offset : {0, 5}) {
    const Buffer pinned(stream.on_gpu() ? Memory::Pinned : Memory::Pageable, offset + file.size());
    std::ranges::copy(file, pinned.data() + offset);
    BackendPicture output(Picture(Format::RGB, 90, 70), stream);
    const jpeg::Header header = jpeg::read_header(file);
    jpeg::start_decode(
        {&header, {pinned.data() + offset, file.size()}, output.view(), {.file_memory = pinned.memory()}},
        workspace_);
    EXPECT_EQ(difference(output.download().view(), reference_decode(file).view()), "");
    EXPECT_EQ(jpeg::finish_decode(workspace_).value().damage, "");
  }
}

// Each file differs from the one before, whose bytes are still on the device.
TEST_F(DecodePixels, FetchedByAKernelFromAnyOffset) {
  Stream& stream = workspace_.stream();
  for (unsigned offset = 0; offset <= 16; ++offset) {
    const int width = 8 + 12 * static_cast<int>(offset), height = 96;
    const Bytes file = reference_encode(noise_picture(Format::RGB, width, height, offset).view(),
                                        {.quality = 95, .restart_interval = static_cast<int>(offset % 3)});
    const Buffer memory(stream.on_gpu() && offset < 16 ? Memory::Pinned : Memory::Pageable,
                        offset + file.size());
    std::ranges::copy(file, memory.data() + offset);
    BackendPicture output(Picture(Format::RGB, width, height), stream);
    const jpeg::DecodeReport report = jpeg::decode(
        jpeg::read_header(file), {memory.data() + offset, file.size()}, output.view(),
        {.file_memory = memory.memory(), .aim = jpeg::Aim::Latency, .spares_the_host = true}, workspace_);
    EXPECT_EQ(report.damage + difference(output.download().view(), reference_decode(file).view()), "")
        << offset;
  }
}

// libjpeg-turbo cannot upsample by 3:2. A flat picture shows that each block lands in its component.
TEST_F(DecodePixels, SamplingFactorsThatDoNotDivide) {
  const Picture tile(Format::RGB, 1, 1);
  fill_noise(tile.view(), random_);
  const ReferenceJpegSettings settings{.sampling = {{{1, 1}, {1, 1}, {1, 1}}},
                                       .adjust = scan_components_apart};
  const Bytes whole = reference_encode(repeated(tile.view(), 48, 8).view(), settings);
  Bytes file = whole;
  const size_t first_factors = find_marker(file, jpeg::marker::kSof0) + 11;
  file[first_factors] = 0x31;
  file[first_factors + 3] = 0x21;
  EXPECT_EQ(difference(decode(workspace_, file).picture.view(), reference_decode(whole).view()), "");
}

}  // namespace
}  // namespace cudaimage::test
