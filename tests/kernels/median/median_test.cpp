#include "kernels/median/median.hpp"

#include <gtest/gtest.h>

#include "tests/support/backend.hpp"
#include "tests/support/reference_median.hpp"

namespace cudaimage::test {
namespace {

constexpr std::array kGreyFormats = {Format::GRAY8, Format::GRAY16_LE};

int largest_value(Format format) { return format_info(format).depth.white(); }

class Median : public testing::Test {
 protected:
  Picture filtered(const Picture& input, const MedianSettings& settings, const ImageLayout& layout) {
    const BackendPicture source(input, workspace_.stream());
    BackendPicture result(Picture(layout, input.view().colorimetry), workspace_.stream());
    median(source.view(), result.view(), settings, workspace_);
    return result.download();
  }

  void expect_exact(const Picture& input, const MedianSettings& settings, const ImageLayout& layout) {
    SCOPED_TRACE(testing::Message() << input.view().info().name << " " << layout.width << "x" << layout.height
                                    << ", radii " << settings.radius_x << " and " << settings.radius_y
                                    << ", border " << static_cast<int>(settings.border) << ", luma only "
                                    << settings.luma_only);
    const Picture output = filtered(input, settings, layout);
    EXPECT_EQ(median_fault(input.view(), output.view(), settings), "");
    EXPECT_TRUE(output.padding_intact());
  }

  void expect_exact(const Picture& input, const MedianSettings& settings) {
    expect_exact(input, settings, input.layout());
  }

  // Noise, a scene, or a few values with many ties, in a random layout and range.
  Picture random_picture(Format format, int width, int height) {
    Picture picture(random_layout(random_, format, width, height), {.full_range = random_() % 2 == 0});
    const int top = largest_value(format);
    const std::array few = {0, 1, top / 2, top / 2 + 1, top - 1, top};
    switch (random_() % 4) {
      case 0:
        fill_scene(picture.view(), random_);
        break;
      case 1:
        paint(picture.view(), [&](int, int, int) { return random_choice(random_, few); });
        break;
      default:
        fill_noise(picture.view(), random_);
    }
    return picture;
  }

  void expect_random_case_exact(Format format, int width, int height, int radius_x, int radius_y) {
    const MedianSettings settings{radius_x, radius_y, random_choice(random_, kBorders), random_() % 4 == 0};
    const Picture input = random_picture(format, width, height);
    expect_exact(input, settings, random_layout(random_, format, width, height));
  }

  int up_to(int most) { return random_int(random_, 1, most); }

  Workspace workspace_{backend()};
  Random random_{2024};
};

TEST_F(Median, FindsSpecksInAlignedPlanes) {
  for (const int height : {4, 16, 35}) {
    const Picture input(Format::I420, 520, height);
    fill_noise(input.view(), random_);
    const MedianSettings settings{.replace = Replace::Specks, .threshold = height};
    EXPECT_EQ(difference(filtered(input, settings, input.layout()).view(),
                         replaced_where_due(input, naive_median(input), settings).view()),
              "");
  }
}

TEST_F(Median, ReplacesOnlyOutliersOrSpecks) {
  for (int round = 0; round < rounds(6 * kFilterFormats.size()); ++round) {
    const Format format = kFilterFormats[round % kFilterFormats.size()];
    const int most_side = round % 5 == 0 ? 3 : 40;
    const Picture input = random_picture(format, random_int(random_, 1, round % 7 == 0 ? 300 : most_side),
                                         random_int(random_, 1, most_side));
    const int most_radius = round % 4 == 0 ? 3 : 1;
    MedianSettings settings{random_int(random_, 0, most_radius), random_int(random_, 0, most_radius),
                            random_choice(random_, kBorders), random_() % 4 == 0};
    const Picture medians = filtered(input, settings, input.layout());
    ASSERT_EQ(median_fault(input.view(), medians.view(), settings), "");
    settings.replace = round % 3 == 0 ? Replace::Outliers : Replace::Specks;
    settings.threshold =
        random_choice(random_, std::array{0, 1, largest_value(format) / 8, largest_value(format) / 2});
    const Picture output =
        filtered(input, settings, random_layout(random_, format, input.view().width, input.view().height));
    ASSERT_EQ(difference(output.view(), replaced_where_due(input, medians, settings).view()), "")
        << "round " << round;
    ASSERT_TRUE(output.padding_intact());
  }
}

TEST_F(Median, EverySmallWindowIsExact) {
  for (int round = 0; round < rounds(4); ++round) {
    for (int window = 0; window < 36; ++window) {
      const Format format = kGreyFormats[round % 2];
      expect_random_case_exact(format, up_to(150), up_to(70), window % 6, window / 6);
    }
  }
}

TEST_F(Median, EveryFormatIsExactUnderEveryBorder) {
  for (int round = 0; round < rounds(3 * kFilterFormats.size()); ++round) {
    const Format format = kFilterFormats[round % kFilterFormats.size()];
    const Border border = kBorders[round / kFilterFormats.size() % kBorders.size()];
    Picture input(ImageLayout::aligned(format, up_to(70), up_to(20)), {.full_range = false});
    fill_noise(input.view(), random_);
    for (const int radius : {1, 2, 5}) expect_exact(input, {radius, radius, border});
  }
}

TEST_F(Median, WindowsUpTo3x3AreExactAtEveryWidth) {
  for (int round = 0; round < rounds(600); ++round) {
    Picture input(random_choice(random_, kFilterFormats), 1 + round % 40, up_to(11));
    fill_noise(input.view(), random_);
    const int shape = up_to(3);
    expect_exact(input, {shape % 2, shape / 2, random_choice(random_, kBorders), random_() % 4 == 0});
  }
}

TEST_F(Median, WindowsUpTo3x3AreExactAcrossBlocks) {
  for (int round = 0; round < rounds(24); ++round) {
    const Format format = std::array{Format::RGB, Format::GRAY16_LE, Format::UYVY, Format::NV12}[round % 4];
    Picture input(format, 520 + 2 * up_to(8), 33 + up_to(8));
    fill_noise(input.view(), random_);
    const int shape = round < 12 ? 3 : up_to(2);
    expect_exact(input, {shape % 2, shape / 2, kBorders[round % 3]});
  }
}

TEST_F(Median, RandomCasesAreExact) {
  for (int round = 0; round < rounds(60); ++round) {
    const Format format = round % 4 == 0 ? Format::GRAY16_LE : random_choice(random_, kFilterFormats);
    const int most = random_choice(random_, std::array{2, 4, 12, kMaxMedianRadius});
    const int radius_x = random_int(random_, 0, most);
    const int radius_y = random_int(random_, 0, most);
    expect_random_case_exact(format, up_to(60), up_to(40), radius_x, radius_y);
  }
}

TEST_F(Median, PicturesSmallerThanTheWindowAreExact) {
  for (int round = 0; round < rounds(24); ++round) {
    const int radius = std::array{kMaxMedianRadius, 1, 4}[round % 3];
    const int side = 1 + round / 6;
    expect_random_case_exact(kGreyFormats[round % 2], up_to(side), up_to(side), radius, radius);
  }
}

TEST_F(Median, TilesMeetWithoutSeams) {
  for (int round = 0; round < rounds(8); ++round) {
    const int radius = std::array{6, 2, 3, 20}[round / 2 % 4];
    expect_random_case_exact(kGreyFormats[round % 2], 520 + up_to(20), 130 + up_to(20), radius, radius);
  }
}

TEST_F(Median, FlatPicturesStayFlatAtBothEndsOfTheRange) {
  for (int round = 0; round < rounds(16); ++round) {
    const Format format = kGreyFormats[round % 2];
    const int radius = std::array{kMaxMedianRadius, 1, 2, 7}[round / 4 % 4];
    const Picture input(format, 37, 9);
    paint(input.view(), [&](int, int, int) { return round / 2 % 2 * largest_value(format); });
    EXPECT_EQ(difference(filtered(input, {radius, radius}, input.layout()).view(), input.view()), "");
  }
}

TEST_F(Median, FollowsStripesThatSwingAcrossTheWholeRange) {
  for (const Format format : kGreyFormats) {
    const Picture input(format, 40, 30);
    paint(input.view(), [&](int, int, int y) { return y % 2 * largest_value(format); });
    expect_exact(input, {5, 5});
  }
}

TEST_F(Median, CopiesTheSpareLumaByteOfAnOddPackedRow) {
  Picture input(Format::YUY2, 3, 1);
  std::ranges::copy(std::array{9, 1, 5, 2, 7, 3, 42, 4}, input.bytes().begin());
  const Picture output = filtered(input, {}, input.layout());
  EXPECT_EQ(std::vector<int>(output.bytes().begin(), output.bytes().begin() + 8),
            (std::vector{9, 1, 7, 2, 7, 3, 42, 4}));
}

TEST_F(Median, RefusesWhatItCannotDo) {
  const Picture grey(Format::GRAY8, 4, 4), wider(Format::GRAY8, 5, 4), floats(Format::F32LE, 4, 4);
  EXPECT_THROW(filtered(grey, {kMaxMedianRadius + 1, 1}, grey.layout()), std::invalid_argument);
  EXPECT_THROW(filtered(grey, {1, -1}, grey.layout()), std::invalid_argument);
  EXPECT_THROW(filtered(grey, {}, wider.layout()), std::invalid_argument);
  EXPECT_THROW(filtered(floats, {}, floats.layout()), std::invalid_argument);
}

TEST_F(Median, HugePicturesAreExact) {
  if (!full_size_run()) GTEST_SKIP() << "too slow under a sanitizer";
  Picture colour(Format::RGBA, 8000, 8000);
  std::ranges::generate(colour.bytes(),
                        [state = 1U]() mutable { return (state = state * 1664525 + 1) >> 24; });
  const auto radii = workspace_.stream().on_gpu() ? std::vector{1, 2, kMaxMedianRadius} : std::vector{1};
  for (const int radius : radii) {
    const MedianSettings settings{radius, radius};
    const Picture output = filtered(colour, settings, colour.layout());
    EXPECT_EQ(median_fault(colour.view(), output.view(), settings, 2'000'000), "") << "radius " << radius;
  }
}

TEST_F(Median, TheLargestWindowIsExactOnLargePictures) {
  constexpr int kTwoTiles = 140;
  constexpr int kTwoBatchesOfTiles = 1600;
  const int usual_side = on_gpu() ? kTwoBatchesOfTiles : kTwoTiles;
  const int side = std::max(kTwoTiles, rounds(usual_side));
  for (const Format format : kGreyFormats) {
    expect_random_case_exact(format, side + 1, side - 1, kMaxMedianRadius, kMaxMedianRadius);
  }
}

}  // namespace
}  // namespace cudaimage::test
