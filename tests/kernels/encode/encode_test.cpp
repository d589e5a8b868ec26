#include <algorithm>
#include <cmath>
#include <future>
#include <utility>

#include "kernels/jpeg/libjpeg.hpp"
#include "kernels/jpeg/syntax/tables.hpp"
#include "tests/kernels/encode/fixture.hpp"
#include "tests/support/reference_jpeg.hpp"
#include "tests/support/reference_scale.hpp"

namespace cudaimage::test {
namespace {

constexpr std::array kMatrices = {ColorMatrix::Bt601, ColorMatrix::Bt709, ColorMatrix::Bt2020,
                                  ColorMatrix::Smpte240m, ColorMatrix::Fcc};

using Encode = EncodeFixture;

TEST_F(Encode, EqualsCjpegForRgbAndGrey) {
  for (Format format : {Format::RGB, Format::GRAY8}) {
    const Picture picture = scene_picture(random_, format, 203, 120);
    EXPECT_EQ(file_difference(encode(picture), reference_encode(picture.view())), "");
  }
}

TEST_F(Encode, TakesEveryFormatToEverySubsampling) {
  for (int index = 0; index < rounds(kEightBitEncoderFormats.size()); ++index) {
    const Picture picture =
        noise_picture(random_, kEightBitEncoderFormats[index % kEightBitEncoderFormats.size()],
                      37 + index % 2, 22 + index % 3);
    for (Subsampling subsampling : kSubsamplings) ASSERT_EQ(fault(picture, {.subsampling = subsampling}), "");
  }
}

TEST_F(Encode, DeepPicturesGiveTheFileOfTheirEightBitTwin) {
  for (const Format format : kDeepFormats) {
    const FormatInfo& info = format_info(format);
    const Format twin_format =
        info.model == ColorModel::Yuv
            ? planar_yuv_format({}, info.components[1].shift_x, info.components[1].shift_y)
            : (info.model == ColorModel::Rgb ? Format::RGBA : Format::GRAY8);
    const Picture twin = noise_picture(random_, twin_format, 37, 22);
    const Picture deep = reference_convert(twin.view(), format, {});
    EXPECT_EQ(file_difference(encode(deep), expected_jpeg(twin.view(), {})), "") << info.name;
  }
}

// Also more frames than a launch number counts.
TEST_F(Encode, EqualsLibjpegOnRandomPicturesAndSettings) {
  for (int round = 0; round < rounds(300); ++round) {
    const Picture picture = random_picture(random_choice(random_, std::array{3, 20, 70, 220}));
    ASSERT_EQ(fault(picture, random_settings()), "") << "round " << round;
  }
}

TEST_F(Encode, ConvertsEveryRangeAndMatrixUnlessToldNotTo) {
  for (int round = 0; round < rounds(80); ++round) {
    const Colorimetry colorimetry{random_choice(random_, kMatrices), one_in(3)};
    EncodeOptions settings = random_settings();
    settings.convert_color = !one_in(4);
    ASSERT_EQ(fault(random_picture(50, colorimetry), settings), "") << "round " << round;
  }
}

TEST_F(Encode, StudioColorBarsDecodeToTheirColors) {
  struct Bar {
    std::array<int, 3> bt709, rgb;
  };
  const Bar bars[] = {{{16, 128, 128}, {0, 0, 0}},
                      {{235, 128, 128}, {255, 255, 255}},
                      {{63, 102, 240}, {255, 0, 0}},
                      {{173, 42, 26}, {0, 255, 0}},
                      {{32, 240, 118}, {0, 0, 255}}};
  for (const Bar& bar : bars) {
    const Picture input =
        painted(Format::NV12, 16, 16, [&](int component, int, int) { return bar.bt709[component]; },
                {ColorMatrix::Bt709, false});
    const Picture expected =
        painted(Format::RGB, 16, 16, [&](int component, int, int) { return bar.rgb[component]; });
    EXPECT_EQ(difference(reference_decode(encode(input, {.quality = 100})).view(), expected.view(), 2), "");
  }
}

// A tile codes 31, 47, 63 or 191 MCUs.
TEST_F(Encode, RestartsAtAndAroundTileEdges) {
  const std::pair<Format, int> cases[] = {
      {Format::I420, 31}, {Format::Y42B, 47}, {Format::Y444, 63}, {Format::GRAY8, 191}};
  for (int index = 0; index < rounds(4); ++index) {
    const auto [format, tile_mcus] = cases[index % 4];
    const Picture picture = scene_picture(random_, format, 250, 130);
    for (int interval : {1, tile_mcus - 1, tile_mcus, tile_mcus + 1, 2 * tile_mcus, 65535}) {
      ASSERT_EQ(fault(picture, {.restart_interval = interval}), "");
    }
  }
}

TEST_F(Encode, NoiseAtQuality100OutgrowsTheBufferAndFits) {
  const Picture extremes = painted(Format::Y444, 120, 72, [&](int, int, int) { return one_in(2) ? 255 : 0; });
  EXPECT_GT(encode(extremes, {.quality = 100}).size(), 120U * 72 * 3);
  EXPECT_EQ(fault(extremes, {.quality = 100, .restart_interval = 1}), "");
  EXPECT_EQ(fault(noise_picture(random_, Format::RGB, 200, 130), {100, Subsampling::Yuv444, 0, true}), "");
}

// The largest DC differences and AC values, the longest runs, and blocks of two bits.
TEST_F(Encode, CodesExtremePatterns) {
  using Pattern = int (*)(int, int, int);
  const Pattern patterns[] = {
      [](int, int, int) { return 0; },
      [](int, int, int) { return 128; },
      [](int, int x, int y) { return (x / 8 + y / 8) % 2 * 255; },
      [](int, int x, int y) { return (x + y) % 2 * 255; },
      [](int, int x, int y) { return ((x + 1) / 2 + (y + 1) / 2) % 2 * 255; },
      [](int, int x, int y) { return 126 + (x + y) % 2 * 20; },
  };
  for (Pattern pattern : patterns) {
    const Picture picture = painted(one_in(2) ? Format::GRAY8 : Format::I420, 136, 104, pattern);
    EXPECT_EQ(fault(picture, {.quality = 100}), "");
    EXPECT_EQ(fault(picture, {.quality = 50, .optimize_huffman = true}), "");
    EXPECT_EQ(fault(picture, {.quality = 100, .progressive = true}), "");
  }
}

// Counts that grow like Fibonacci's numbers make the deepest tree. Each block holds one wave.
TEST_F(Encode, ShortensFittedCodesTo16Bits) {
  if (rounds(100) < 100) GTEST_SKIP() << "too large for a short run";
  constexpr int kBlocksAcross = 128;
  constexpr int kWaves = 18;
  std::vector<int> waves;
  for (int wave = 0, count = 1, next = 2; wave < kWaves; ++wave, count = std::exchange(next, count + next)) {
    waves.insert(waves.end(), count, wave);
  }
  const auto wave_sample = [&](int, int x, int y) {
    const size_t block = y / 8 * kBlocksAcross + x / 8;
    if (block >= waves.size()) return 128.0;
    const int wave = kWaves - 1 - waves[block];
    const int position = jpeg::kZigzag[1 + wave / 2];
    const auto basis = [](int frequency, int at) { return std::cos((2 * at + 1) * frequency * M_PI / 16); };
    const double amplitude = jpeg::standard_quant_table(0)[position] * (wave % 2 ? 1.3 : 0.5);
    return 128.5 + amplitude * basis(position % 8, x % 8) * basis(position / 8, y % 8);
  };
  const int rows = divide_up<int>(waves.size(), kBlocksAcross);
  const Picture picture = painted(Format::GRAY8, 8 * kBlocksAcross, 8 * rows, wave_sample);
  const EncodeOptions settings{.quality = 50, .optimize_huffman = true};
  const Bytes file = encode(picture, settings);
  EXPECT_EQ(file_difference(file, expected_jpeg(picture.view(), settings)), "");

  jpeg::Decompressor reader;
  reader.call(jpeg_mem_src, file.data(), file.size());
  reader.call(jpeg_read_header, TRUE);
  EXPECT_GT(reader->ac_huff_tbl_ptrs[0]->bits[16], 2) << "the tree was not too deep";
}

// More tiles than one look-back covers.
TEST_F(Encode, EqualsLibjpegOnVideoFrames) {
  if (rounds(100) < 100) GTEST_SKIP() << "too large for a short run";
  EXPECT_EQ(fault(scene_picture(random_, Format::I420, 1664, 960), {.quality = 97, .optimize_huffman = true}),
            "");
  for (int round = 0; full_size_run() && round < (workspace_.stream().on_gpu() ? 12 : 1); ++round) {
    EXPECT_EQ(fault(random_picture(2500), random_settings()), "");
  }
}

TEST_F(Encode, TakesTheLongestSides) {
  if (rounds(100) < 100) GTEST_SKIP() << "too large for a short run";
  EXPECT_EQ(fault(noise_picture(random_, Format::GRAY8, 65500, 1)), "");
  EXPECT_EQ(fault(noise_picture(random_, emulated() ? Format::GRAY8 : Format::RGB, 1, 65500)), "");
}

TEST_F(Encode, TakesAHundredMegapixels) {
  if (!full_size_run()) GTEST_SKIP() << "too large for a short run";
  const Picture picture = painted(
      Format::RGB, 12241, 8170, [](int component, int x, int y) { return (x * y >> 9) + (x >> component); });
  EXPECT_EQ(file_difference(encode(picture), reference_encode(picture.view())), "");
}

TEST_F(Encode, WorkspacesRunAtOnce) {
  if (!full_size_run()) GTEST_SKIP() << "needs real threads, and large frames to overlap";
  const Picture picture = scene_picture(random_, Format::I420, 1920, 1080);
  const Bytes expected = expected_jpeg(picture.view());
  const auto count_wrong_files = [&] {
    Workspace workspace(backend());
    const BackendPicture input(picture, workspace.stream());
    int wrong = 0;
    for (int frame = 0; frame < (workspace.stream().on_gpu() ? 600 : 3); ++frame) {
      jpeg::start_encode(input.view(), {}, {}, workspace);
      workspace.stream().synchronize();
      wrong += !std::ranges::equal(jpeg::finish_encode(workspace), expected);
    }
    return wrong;
  };
  std::array<std::future<int>, 8> threads;
  for (auto& thread : threads) thread = std::async(std::launch::async, count_wrong_files);
  for (auto& thread : threads) EXPECT_EQ(thread.get(), 0);
}

TEST_F(Encode, RefusesWhatJpegCannotHoldAndGoesOn) {
  const auto refusal = [&](const Picture& picture, const EncodeOptions& settings) -> std::string {
    try {
      encode(picture, settings);
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    return "accepted";
  };
  const Picture small = noise_picture(random_, Format::GRAY8, 8, 8);
  EXPECT_EQ(refusal(noise_picture(random_, Format::GRAY8, 65501, 1), {}),
            "a JPEG's width must be 1 to 65500, not 65501");
  EXPECT_EQ(refusal(noise_picture(random_, Format::GRAY8, 1, 65501), {}),
            "a JPEG's height must be 1 to 65500, not 65501");
  EXPECT_EQ(refusal(noise_picture(random_, Format::F32LE, 8, 8), {}), "the input of a JPEG cannot be F32LE");
  EXPECT_EQ(refusal(small, {.quality = 101}), "a JPEG's quality must be 0 to 100, not 101");
  EXPECT_EQ(refusal(small, {.restart_interval = -1}), "a JPEG's restart interval must be 0 to 65535, not -1");
  EXPECT_EQ(fault(small), "");
}

}  // namespace
}  // namespace cudaimage::test
