#include <gtest/gtest.h>

#include "tests/support/backend.hpp"
#include "tests/support/reference_bilateral.hpp"

namespace cudaimage::test {
namespace {

constexpr std::array kPixelKinds = {Format::GRAY8, Format::GRAY16_LE, Format::RGB};

class Bilateral : public testing::Test {
 protected:
  Picture filtered(const Picture& input, const BilateralSettings& settings) {
    const ImageView shape = input.view();
    const BackendPicture from(input, workspace_.stream());
    BackendPicture to(Picture(random_layout(random_, shape.format, shape.width, shape.height)),
                      workspace_.stream());
    bilateral(from.view(), to.view(), settings, workspace_);
    const Picture& output = to.download();
    EXPECT_TRUE(output.padding_intact());
    return output;
  }

  std::string fault(const Picture& input, const BilateralSettings& settings) {
    return BilateralReference(input.view(), settings).fault(filtered(input, settings).view());
  }

  // Noise or a scene, in either range.
  Picture picture(Format format, int width, int height) {
    const Picture made(random_layout(random_, format, width, height), {.full_range = random_() % 2 == 0});
    (random_() % 2 == 0 ? fill_noise : fill_scene)(made.view(), random_);
    return made;
  }

  BilateralSettings random_settings(Format format, int radius) {
    const int unit = format_info(format).depth.white() / 255;
    return {radius, random_int(random_, 2, 8 * radius + 2) / 4.0, 1.0 * unit * random_int(random_, 3, 150),
            random_choice(random_, kBorders), random_() % 4 == 0};
  }

  Random random_{7};
  Workspace workspace_{backend()};
};

TEST_F(Bilateral, MatchesTheReferenceInEveryFormat) {
  for (int round = 0; round < rounds(5 * kFilterFormats.size()); ++round) {
    const Format format = kFilterFormats[round * 7 % kFilterFormats.size()];
    const Picture input = picture(format, random_int(random_, 1, 150), random_int(random_, 1, 24));
    ASSERT_EQ(fault(input, random_settings(format, random_int(random_, 0, 9))), "") << "round " << round;
  }
}

TEST_F(Bilateral, MatchesTheReferenceAtEveryRadius) {
  for (int round = 0; round < rounds(2 * kMaxBilateralRadius); ++round) {
    const int radius = kMaxBilateralRadius - round / 2 * 13 % kMaxBilateralRadius;
    const Format format = round % 2 == 0 ? Format::GRAY16_LE : Format::BGRA;
    const Picture input = radius <= 8 ? picture(format, 261, 29) : picture(format, 35, 11);
    ASSERT_EQ(fault(input, random_settings(format, radius)), "");
  }
}

TEST_F(Bilateral, TakesPicturesSmallerThanTheWindow) {
  for (int round = 0; round < rounds(60); ++round) {
    const Format format = random_choice(random_, kFilterFormats);
    const Picture input = picture(format, 1 + round % 3, 1 + round / 3 % 4);
    const int radius = std::array{kMaxBilateralRadius, 1, 4, 7, 8}[round % 5];
    ASSERT_EQ(fault(input, random_settings(format, radius)), "") << "round " << round;
  }
}

TEST_F(Bilateral, LeavesNoSeamsInLargePictures) {
  const int width = on_gpu() ? 281 + rounds(1640) : 281;
  const int height = on_gpu() ? 70 + rounds(1011) : 135;
  for (const Format format : {Format::I420, Format::xRGB}) {
    const Picture input = picture(format, width, height);
    for (const int radius : {2, 4, 8, on_gpu() && rounds(100) >= 100 ? kMaxBilateralRadius : 7}) {
      EXPECT_EQ(fault(input, random_settings(format, radius)), "");
    }
  }
}

class BilateralInHalfPrecision : AmpleSharedMemory, public Bilateral {};

TEST_F(BilateralInHalfPrecision, MatchesTheReference) {
  for (int round = 0; round < rounds(12); ++round) {
    const Format format = std::array{Format::GRAY8, Format::I420, Format::NV12, Format::UYVY}[round % 4];
    const Picture input =
        picture(format, random_int(random_, 1, 300), random_int(random_, 1, on_gpu() ? 900 : 30));
    BilateralSettings settings = random_settings(format, random_int(random_, 3, 4));
    settings.sigma_color = random_int(random_, 1, 32);
    ASSERT_EQ(fault(input, settings), "") << "round " << round;
  }
}

// A lone sample among like ones moves farthest, and their roundings all go one way.
TEST_F(BilateralInHalfPrecision, StaysWithinOneWhereRoundingsAddUp) {
  const Picture input =
      painted(Format::GRAY8, 9 * 128, 9, [](int, int x, int y) { return x % 9 == 4 && y == 4 ? 0 : x / 9; });
  for (const double sigma_space : {3.0, 7.0, 1e6}) {
    for (const double sigma_color : {25, 32}) EXPECT_EQ(fault(input, {4, sigma_space, sigma_color}), "");
  }
}

TEST_F(Bilateral, TakesAnySigma) {
  constexpr std::array kSigmas = {1e-300, 1e-6, 0.2, 0.7, 4e4, 1e12, 1e300};
  for (int round = 0; round < rounds(3 * 49); ++round) {
    const Picture input = picture(kPixelKinds[round % 3], 19, 9);
    const BilateralSettings settings{round % 2 == 0 ? 3 : 8, kSigmas[round / 3 % 7], kSigmas[round / 21 % 7]};
    ASSERT_EQ(fault(input, settings), "") << settings.sigma_space << ", " << settings.sigma_color;
  }
}

TEST_F(Bilateral, KeepsFlatPicturesFlat) {
  for (int round = 0; round < rounds(3 * 2 * 4); ++round) {
    Picture input(kPixelKinds[round % 3], 33, 5);
    std::ranges::fill(input.bytes(), round % 2 == 0 ? 0xff : 0);
    const BilateralSettings settings{std::array{4, 1, 7, 32}[round / 6 % 4], 20, round % 5 == 0 ? 1e-3 : 77};
    ASSERT_EQ(difference(filtered(input, settings).view(), input.view()), "");
  }
}

TEST_F(Bilateral, SumsThousandsOfLikeTapsAccurately) {
  for (const int level : {65535, 43691, 60001}) {
    const Picture input(Format::GRAY16_LE, 5, 5);
    fill_map(input.view(), [level](int x, int y) { return x == 0 && y == 0 ? 0 : level; });
    EXPECT_EQ(fault(input, {7, 1e6, 9e4}), "");
    EXPECT_EQ(fault(input, {kMaxBilateralRadius, 1e6, 9e4}), "");
  }
}

TEST_F(Bilateral, GivesTheSameSamplesInEveryYuvLayout) {
  for (const auto& [planar, interleaved] :
       {std::pair{Format::I420, Format::NV12}, {Format::Y42B, Format::UYVY}}) {
    const Picture first(planar, 131, 19), second(interleaved, 131, 19);
    Random same(1), again(1);
    fill_scene(first.view(), same);
    fill_scene(second.view(), again);
    EXPECT_EQ(difference(filtered(first, {}).view(), filtered(second, {}).view()), "");
  }
}

TEST_F(Bilateral, CopiesTheSpareLumaOfAnOddRow) {
  Picture input(Format::YUY2, 3, 1);
  input.bytes()[6] = 42;
  EXPECT_EQ(filtered(input, {}).view().planes[0].data[6], 42);
}

TEST_F(Bilateral, RefusesWhatItCannotDo) {
  const Picture input(Format::GRAY8, 4, 4);
  EXPECT_THROW(filtered(input, {.radius = -1}), std::invalid_argument);
  EXPECT_THROW(filtered(input, {.radius = kMaxBilateralRadius + 1}), std::invalid_argument);
  EXPECT_THROW(filtered(input, {.sigma_space = 0}), std::invalid_argument);
  EXPECT_THROW(filtered(input, {.sigma_color = std::nan("")}), std::invalid_argument);
  EXPECT_THROW(filtered(Picture(Format::F32LE, 4, 4), {}), std::invalid_argument);
  EXPECT_THROW(bilateral(input.view(), Picture(Format::GRAY8, 4, 3).view(), {}, workspace_),
               std::invalid_argument);
}

}  // namespace
}  // namespace cudaimage::test
