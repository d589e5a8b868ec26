// Lossless and 12-bit files. The Python tests compare them with libjpeg-turbo 3.
#include <gtest/gtest.h>

#include "tests/kernels/decode/backends_agree.hpp"
#include "tests/kernels/decode/files.hpp"

namespace cudaimage::test {
namespace {

class DecodeDepths : public testing::Test {
 protected:
  void expect_own_samples(const Picture& image, const LosslessSettings& settings, bool scale_samples) {
    SCOPED_TRACE(testing::Message() << settings.components << " components of " << settings.precision
                                    << " bits, predictor " << settings.predictor);
    const ImageView source = image.view();
    const Bytes file = lossless_jpeg(source, settings);
    const jpeg::Header header = jpeg::read_header(file);
    const Depth depth = format_info(header.natural_format).depth;
    ASSERT_EQ(depth.bits, settings.precision > 8 ? 16 : 8);
    BackendPicture output(Picture(random_layout(random_, header.natural_format, source.width, source.height)),
                          workspace_.stream());
    const jpeg::DecodeReport report =
        jpeg::decode(header, file, output.view(), {.scale_samples = scale_samples}, workspace_);
    const Picture expected =
        painted(header.natural_format, source.width, source.height, [&](int index, int x, int y) {
          if (index >= settings.components) return index == 3 ? depth.white() : 0;
          return lossless_sample(source, settings, index, x, y)
                 << (scale_samples ? depth.bits - settings.precision : 0);
        });
    EXPECT_EQ(report.damage + difference(output.download().view(), expected.view()), "");
    EXPECT_TRUE(output.download().padding_intact());
    EXPECT_FALSE(report.cpu_fallback);
  }

  void expect_random_lossless_files(int count, int shortest, int longest) {
    for (int round = 0; round < count && !HasFailure(); ++round) {
      SCOPED_TRACE(round);
      const int width = random_int(random_, shortest, longest),
                height = random_int(random_, shortest, longest);
      const Picture image = random_content(random_, Format::RGBA64_LE, width, height);
      expect_own_samples(image, random_lossless_settings(random_), round % 2 == 0);
    }
  }

  Random random_{1};
  Workspace workspace_{backend()};
};

TEST_F(DecodeDepths, SmallLosslessFilesGiveTheirSamples) {
  expect_random_lossless_files(rounds_by_speed(400, 300, 40), 1, 50);
}

TEST_F(DecodeDepths, LargeLosslessFilesGiveTheirSamples) {
  expect_random_lossless_files(rounds_by_speed(30, 6, 4), 100, emulated() ? 160 : 600);
}

TEST_F(DecodeDepths, EveryPredictorTakesLongRowsAndColumns) {
  for (int predictor = 1; predictor <= 7; ++predictor) {
    const int longest = full_size_run() ? 9000 : 1100;
    expect_own_samples(noise_picture(random_, Format::GRAY16_LE, longest, 3), {.predictor = predictor}, true);
    expect_own_samples(noise_picture(random_, Format::GRAY16_LE, 3, longest), {.predictor = predictor}, true);
  }
}

TEST_F(DecodeDepths, TheLargestDifferenceHasNoBits) {
  expect_own_samples(painted(Format::GRAY16_LE, 20, 9, [](int, int x, int y) { return (x + y) % 2 * 32768; }),
                     {}, true);
}

TEST_F(DecodeDepths, EightBitFormatsTakeTheTopBits) {
  const Picture image = noise_picture(random_, Format::RGBA64_LE, 31, 17);
  const Picture expected = painted(
      Format::RGB, 31, 17, [&](int index, int x, int y) { return sample(image.view(), index, x, y) >> 8; });
  const Bytes file = lossless_jpeg(image.view(), {.components = 3, .precision = 14});
  EXPECT_EQ(difference(decode(workspace_, file, Format::BGR).picture.view(), expected.view()), "");
}

TEST_F(DecodeDepths, TwelveBitFilesShowWhatTheirEightBitTwinsDo) {
  const std::tuple<int, int, Format, Format> kinds[] = {{2, 2, Format::I420, Format::I420_12LE},
                                                        {2, 1, Format::Y42B, Format::I422_12LE},
                                                        {1, 1, Format::Y444, Format::Y444_12LE}};
  for (const auto& [across, down, narrow, deep] : kinds) {
    const Bytes twin = scene_jpeg(
        75, 43, 1, {.sampling = {{{across, down}, {1, 1}, {1, 1}}}, .progressive = down != across});
    const Picture planes = reference_decode(twin, narrow);
    const Decoded result = decode(workspace_, with_twelve_bits(twin), std::nullopt);
    ASSERT_EQ(result.picture.view().format, deep);
    const Picture expected = painted(
        deep, 75, 43, [&](int index, int x, int y) { return 16 * sample(planes.view(), index, x, y); });
    EXPECT_EQ(result.report.damage + difference(result.picture.view(), expected.view(), 15), "");
  }
}

TEST_F(DecodeDepths, BothBackendsAgreeInEveryFormatAndTurn) {
  Workspace on_cpu(Backend::Cpu);
  for (int round = 0; round < rounds_by_speed(400, 20, 2 * kDecoderFormats.size()); ++round) {
    const int width = random_int(random_, 1, 60), height = random_int(random_, 1, 40);
    const Bytes file = with_twelve_bits(
        (round % 3 == 0 ? random_progressive_file : random_sequential_file)(random_, width, height));
    const Agreement result =
        compare_backends(file, kDecoderFormats[round % kDecoderFormats.size()], workspace_, on_cpu, 60 * 40,
                         static_cast<Orientation>(1 + round % 8));
    ASSERT_EQ(result.disagreement, "") << "round " << round;
    ASSERT_FALSE(result.damaged);
  }
}

}  // namespace
}  // namespace cudaimage::test
