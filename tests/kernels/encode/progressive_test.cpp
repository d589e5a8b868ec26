#include <cmath>

#include "kernels/jpeg/syntax/tables.hpp"
#include "tests/kernels/encode/fixture.hpp"

namespace cudaimage::test {
namespace {

using Progressive = EncodeFixture;

TEST_F(Progressive, EqualsLibjpegOnRandomPicturesAndSettings) {
  for (int round = 0; round < rounds(120); ++round) {
    EncodeOptions settings = random_settings();
    settings.progressive = !one_in(5);
    ASSERT_EQ(fault(random_picture(random_choice(random_, std::array{12, 60, 200})), settings), "")
        << "round " << round;
  }
}

// A tile has 192 blocks of one component, or 32 MCUs.
TEST_F(Progressive, RestartsAtAndAroundTileEdges) {
  const Picture picture = scene_picture(random_, Format::I420, 250, 130);
  for (int interval : {1, 31, 32, 33, 191, 192, 193, 384, 65535})
    ASSERT_EQ(fault(picture, {.quality = 40, .restart_interval = interval, .progressive = true}), "");
}

TEST_F(Progressive, NoiseOutgrowsTheBufferAndFits) {
  const Picture extremes = painted(Format::Y444, 120, 72, [&](int, int, int) { return one_in(2) ? 255 : 0; });
  EXPECT_EQ(fault(extremes, {.quality = 100, .progressive = true}), "");
}

// All blocks are alike and have only large coefficients, so a refinement has nothing but correction bits.
TEST_F(Progressive, EndsARunWhenItsCorrectionBitsFillLibjpegsBuffer) {
  for (int round = 0; round < rounds(6); ++round) {
    std::array<int, jpeg::kBlockSize> levels{};
    for (int count = round == 0 ? 1 : random_int(random_, 2, 12); count > 0; --count)
      levels[random_choice(random_, std::array{1, 2, 3, 8, 9, 10, 16, 17, 24})] = random_int(random_, 4, 7);
    const auto wave_sample = [&](int, int x, int y) {
      const auto basis = [](int frequency, int at) {
        return std::cos((at % 8 * 2 + 1) * frequency * M_PI / 16) / (frequency == 0 ? std::sqrt(8) : 2);
      };
      double sum = 128.5;
      for (int at = 0; at < jpeg::kBlockSize; ++at)
        sum += levels[at] * jpeg::standard_quant_table(0)[at] * basis(at % 8, x) * basis(at / 8, y);
      return std::clamp(sum, 0.0, 255.0);
    };
    ASSERT_EQ(fault(painted(Format::GRAY8, 328, 200, wave_sample), {.quality = 50, .progressive = true}), "")
        << round;
  }
}

// Many tiles then share one byte.
TEST_F(Progressive, EndsARunAt32767Blocks) {
  if (rounds(100) < 100) GTEST_SKIP() << "too large for a short run";
  const Picture picture = painted(Format::GRAY8, 1480, 1464, [](int, int x, int y) {
    return (x == 30 && y == 2) || (x == 900 && y == 1460) ? 255 : 90;
  });
  EXPECT_EQ(fault(picture, {.progressive = true}), "");
}

TEST_F(Progressive, EqualsLibjpegOnLargePictures) {
  if (!full_size_run()) GTEST_SKIP() << "too large for a short run";
  for (int round = 0; round < (on_gpu() ? 12 : 1); ++round) {
    EncodeOptions settings = random_settings();
    settings.progressive = true;
    EXPECT_EQ(fault(random_picture(3000), settings), "");
  }
  EXPECT_EQ(fault(noise_picture(random_, Format::RGB, 65500, 3), {.progressive = true}), "");
  EXPECT_EQ(fault(noise_picture(random_, Format::RGB, 3, 65500), {.progressive = true}), "");
}

}  // namespace
}  // namespace cudaimage::test
