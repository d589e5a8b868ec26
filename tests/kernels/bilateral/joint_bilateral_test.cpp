#include <gtest/gtest.h>

#include <limits>

#include "tests/support/backend.hpp"
#include "tests/support/reference_bilateral.hpp"

namespace cudaimage::test {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

double full_scale(Format format) { return format == Format::GRAY8 ? 255 : 65535; }

class JointBilateral : public testing::Test {
 protected:
  Picture filtered(const Picture& map, const Picture& guide, const JointBilateralOptions& settings) {
    const ImageView shape = map.view();
    Stream& stream = workspace_.stream();
    const BackendPicture map_there(map, stream), guide_there(guide, stream);
    BackendPicture to(Picture(random_layout(random_, shape.format, shape.width, shape.height)), stream);
    joint_bilateral(map_there.view(), guide_there.view(), to.view(), settings, workspace_);
    const Picture& output = to.download();
    EXPECT_TRUE(output.padding_intact());
    return output;
  }

  std::string fault(const Picture& map, const Picture& guide, const JointBilateralOptions& settings) {
    return JointReference(map.view(), guide.view(), settings).fault(filtered(map, guide, settings).view());
  }

  // Noise, of which a fifth is 0 or not finite, and a solid patch of zeros.
  Picture random_map(Format format, int width, int height) {
    const Picture map(random_layout(random_, format, width, height));
    const bool floats = format == Format::F32LE;
    fill_map(map.view(), [&](int x, int y) -> double {
      if (x > 20 && x < 32 && y < 12) return 0;
      if (random_() % 5 == 0)
        return floats ? random_choice(random_, std::array{0.0F, kNan, kInfinity, -kInfinity}) : 0;
      return floats ? random_int(random_, -20000, 60000) / 1.1 : random_int(random_, 1, full_scale(format));
    });
    return map;
  }

  Picture random_guide(const Picture& map) {
    const Picture guide(
        random_layout(random_, random_choice(random_, kGuideFormats), map.view().width, map.view().height));
    (random_() % 2 == 0 ? fill_noise : fill_scene)(guide.view(), random_);
    return guide;
  }

  JointBilateralOptions random_settings(Format format, int radius) {
    return {radius,
            random_int(random_, 2, 8 * radius + 2) / 4.0,
            1.0 * random_int(random_, 2, 60),
            random_() % 2 == 0 ? 0 : full_scale(format) / random_int(random_, 1, 20),
            random_() % 3 != 0,
            random_() % 3 != 0};
  }

  std::string random_fault(Format format, int width, int height, int radius) {
    const Picture map = random_map(format, width, height);
    const Picture guide = random_guide(map);
    return fault(map, guide, random_settings(format, radius));
  }

  Random random_{11};
  Workspace workspace_{backend()};
};

TEST_F(JointBilateral, MatchesTheReference) {
  for (int round = 0; round < rounds(120); ++round) {
    const int width = random_int(random_, 1, 70);
    const int height = random_int(random_, 1, 20);
    ASSERT_EQ(random_fault(kMapFormats[round % 3], width, height, round % 7), "") << "round " << round;
  }
}

TEST_F(JointBilateral, TakesWindowsLargerThanThePicture) {
  for (int round = 0; round < rounds(24); ++round) {
    const int side = std::array{1, 2, 5, 18}[round % 4];
    ASSERT_EQ(random_fault(kMapFormats[round % 3], side, side, kMaxBilateralRadius - round / 4 % 6 * 4), "");
  }
}

TEST_F(JointBilateral, LeavesNoSeamsInLargePictures) {
  const int width = on_gpu() ? 81 + rounds(1200) : 281;
  const int height = on_gpu() ? 70 + rounds(651) : 135;
  EXPECT_EQ(random_fault(Format::F32LE, width, height, 4), "");
  EXPECT_EQ(
      random_fault(Format::GRAY16_LE, on_gpu() ? rounds(width) : 34, rounds(height), kMaxBilateralRadius),
      "");
}

TEST_F(JointBilateral, TakesAnySigma) {
  constexpr std::array kSigmas = {1e-300, 1e-6, 0.3, 30.0, 1e12, 1e300};
  for (int round = 0; round < rounds(216); ++round) {
    const Picture map = random_map(random_choice(random_, kMapFormats), 11, 7);
    const JointBilateralOptions settings{
        2, kSigmas[round % 6], kSigmas[round / 6 % 6], kSigmas[round / 36 % 6], true, true};
    ASSERT_EQ(fault(map, random_guide(map), settings), "") << "round " << round;
  }
}

TEST_F(JointBilateral, TakesFloatsOfAnyMagnitude) {
  for (const double largest : {1e-30, 1.0, 1e20, double{std::numeric_limits<float>::max()}}) {
    const Picture map(Format::F32LE, 13, 9);
    fill_map(map.view(), [&](int, int) { return largest * random_int(random_, -100, 100) / 100; });
    const Picture guide = random_guide(map);
    EXPECT_EQ(fault(map, guide, {3, 3, 200, 0}), "");
    EXPECT_EQ(fault(map, guide, {3, 3, 200, largest / 2}), "");
  }
}

TEST_F(JointBilateral, KeepsAnEdgeThatTheGuideHasToo) {
  const Picture map(Format::F32LE, 40, 9), guide(Format::GRAY8, 40, 9);
  fill_map(map.view(), [](int x, int) { return x < 17 ? 0.1 : 7.3; });
  fill_map(guide.view(), [](int x, int) { return x < 17 ? 0 : 255; });
  const Picture output = filtered(map, guide, {});
  for (int y = 0; y < 9; ++y) {
    for (int x = 0; x < 40; ++x)
      ASSERT_EQ(value_at(output.view().component(0), 4, x, y), x < 17 ? 0.1F : 7.3F);
  }
}

TEST_F(JointBilateral, FillsAHoleWhileADoubleHoldsItsWeights) {
  const Picture map(Format::GRAY16_LE, 3, 1), guide(Format::GRAY8, 3, 1);
  fill_map(map.view(), [](int x, int) { return std::array{1000, 0, 3000}[x]; });
  fill_map(guide.view(), [](int x, int) { return x == 1 ? 255 : 0; });
  const auto middle = [&](double sigma_guide, bool fill_holes) {
    return sample(filtered(map, guide, {1, 3, sigma_guide, 0, true, fill_holes}).view(), 0, 1, 0);
  };
  EXPECT_EQ(middle(10, true), 2000);  // each weight is 1e-141
  EXPECT_EQ(middle(1, true), 0);
  EXPECT_EQ(middle(1000, false), 0);
}

TEST_F(JointBilateral, NamesBothSizesWhenTheyDiffer) {
  try {
    filtered(Picture(Format::GRAY8, 8, 6), Picture(Format::RGB, 4, 3), {});
    FAIL() << "no error";
  } catch (const std::invalid_argument& error) {
    EXPECT_STREQ(error.what(), "the map is 8x6, but the guide is 4x3");
  }
}

TEST_F(JointBilateral, RefusesWhatItCannotDo) {
  const Picture grey(Format::GRAY8, 4, 4), yuv(Format::I420, 4, 4);
  EXPECT_THROW(filtered(yuv, grey, {}), std::invalid_argument);
  EXPECT_THROW(filtered(grey, yuv, {}), std::invalid_argument);
  EXPECT_THROW(filtered(grey, grey, {.radius = kMaxBilateralRadius + 1}), std::invalid_argument);
  EXPECT_THROW(filtered(grey, grey, {.sigma_guide = 0}), std::invalid_argument);
  EXPECT_THROW(filtered(grey, grey, {.sigma_value = -1}), std::invalid_argument);
}

}  // namespace
}  // namespace cudaimage::test
