#include <deque>

#include "tests/kernels/downscale/fixture.hpp"

namespace cudaimage::test {
namespace {

class Downscale : public DownscaleFixture {
 protected:
  void expect_reference(const Picture& input, int width, int height, ScaleMethod method) {
    const ImageView source = input.view();
    SCOPED_TRACE(testing::Message() << source.width << "x" << source.height << ", method " << int(method));
    const Picture result = run(input, blank(source.format, width, height), {method});
    const Picture expected = reference_scale(source, source.format, width, height, method);
    EXPECT_EQ(scale_difference(result.view(), expected.view(), method), "");
  }

  Format any_format() { return random_choice(random_, kFilterFormats); }
};

TEST_F(Downscale, MatchesTheReferenceAtRandomSizes) {
  for (int round = 0; round < rounds(190); ++round) {
    const Format format = kFilterFormats[round % kFilterFormats.size()];
    const int longest = round % 3 == 0 ? 6 : 70;
    const Picture input = noise(format, between(1, 2 * longest), between(1, longest));
    expect_reference(input, between(1, longest), between(1, longest / 2), kMethods[round % kMethods.size()]);
  }
}

TEST_F(Downscale, WideRowsHaveNoSeams) {
  for (int round = 0; round < rounds(30); ++round) {
    const Picture input = noise(any_format(), between(600, 1500), between(3, 12));
    expect_reference(input, between(20, 900), between(1, 6), kMethods[round % kMethods.size()]);
  }
}

TEST_F(Downscale, HalvesEveryFormatExactly) {
  for (int round = 0; round < rounds(4); ++round) {
    for (const Format format : kFilterFormats) {
      const int unit = round % 2 == 0 ? 2 : 1;
      const int width = unit * between(1, 60);
      const int height = unit * between(1, 9);
      const Picture input(format, 2 * width, 2 * height);
      fill_noise(input.view(), random_);
      expect_reference(input, width, height, ScaleMethod::Area);
    }
  }
}

TEST_F(Downscale, AreaRoundsHalvesUp) {
  for (const int ratio : {2, 6, 14, 300}) {
    const Picture stripes(Format::GRAY8, 3 * ratio, ratio);
    paint(stripes.view(), [](int, int x, int) { return 100 + x % 2; });
    EXPECT_EQ(sample(run(stripes, blank(Format::GRAY8, 3, 1)).view(), 0, 1, 0), 101) << ratio;
  }
}

TEST_F(Downscale, TakesExtremeRatios) {
  constexpr int kSizes[][4] = {
      {3001, 5, 2, 3}, {5, 3001, 3, 2}, {310, 290, 1, 1}, {1, 1, 600, 5}, {2, 900, 90, 1}};
  for (int round = 0; round < rounds(50); ++round) {
    const auto [from_width, from_height, width, height] = kSizes[round % std::size(kSizes)];
    const Format format = round % 3 == 0 ? Format::GRAY16_LE : any_format();
    expect_reference(noise(format, from_width, from_height), width, height,
                     kMethods[round / 5 % kMethods.size()]);
  }
}

TEST_F(Downscale, AreaStaysExactWhereSumsPass32Bits) {
  expect_reference(noise(Format::GRAY16_LE, 331, 211), 100, 20, ScaleMethod::Area);
  expect_reference(noise(Format::YUY2, 1801, 23), 903, 4, ScaleMethod::Area);
}

TEST_F(Downscale, TakesAHugePicture) {
  if (!full_size_run()) GTEST_SKIP() << "too slow under sanitizers";
  const Picture input(Format::GRAY8, 8000, 8000);
  fill_noise(input.view(), random_);
  expect_reference(input, 1, 1, ScaleMethod::Area);
  expect_reference(input, 1, 1, ScaleMethod::Lanczos);
  expect_reference(input, 999, 1001, ScaleMethod::Area);
}

TEST_F(Downscale, FlatPicturesStayFlat) {
  for (int round = 0; round < rounds(60); ++round) {
    const Format format = round % 3 == 0 ? Format::GRAY16_LE : any_format();
    const auto level = [&](int, int, int) { return round % 4 == 0 ? 0 : format_info(format).depth.white(); };
    const Picture input = blank(format, between(1, 300), between(1, 40));
    const Picture expected(format, between(1, 40), between(1, 20));
    paint(input.view(), level);
    paint(expected.view(), level);
    const Picture result = run(input, Picture(expected.layout()), {kMethods[round % kMethods.size()]});
    EXPECT_EQ(difference(result.view(), expected.view()), "");
  }
}

TEST_F(Downscale, AreaKeepsTheLightOfAThinLine) {
  constexpr int kWidth = 200;
  for (int round = 0; round < rounds(40); ++round) {
    const int line = between(0, kWidth - 1);
    const int width = between(1, kWidth);
    const Picture input = blank(Format::GRAY8, kWidth, 3);
    paint(input.view(), [&](int, int x, int) { return x == line ? 255 : 0; });
    const Picture result = run(input, blank(Format::GRAY8, width, 1));
    int light = 0;
    for (int x = 0; x < width; ++x) light += sample(result.view(), 0, x, 0);
    EXPECT_GT(light, 0);
    EXPECT_NEAR(light, 255.0 * width / kWidth, 1);
  }
}

TEST_F(Downscale, ReadsOnlyTheSourceRectangle) {
  for (int round = 0; round < rounds(60); ++round) {
    const Picture input = noise(any_format(), 90, 40);
    const ComponentInfo chroma = input.view().info().components[1];
    const Rectangle area{between(0, 7) << chroma.shift_x, between(0, 8) << chroma.shift_y, between(1, 60),
                         between(1, 24)};
    const ScaleMethod method = kMethods[round % kMethods.size()];
    const Format format = input.view().format;
    const Picture expected = reference_scale(input.view().crop(area), format, 17, 9, method);
    const Picture result = run(input, blank(format, 17, 9), {method, area});
    EXPECT_EQ(scale_difference(result.view(), expected.view(), method), "");
  }
}

TEST_F(Downscale, BarsAreBlackAndOpaque) {
  for (int round = 0; round < rounds(3 * kFilterFormats.size()); ++round) {
    const Format format = kFilterFormats[round % kFilterFormats.size()];
    const Colorimetry colorimetry{ColorMatrix::Bt601, round / kFilterFormats.size() % 2 == 0};
    const Picture input = noise(format, 31, 19, colorimetry);
    const int grid = format == Format::Y41B ? 4 : 2;
    const Rectangle content{grid * between(0, 9), 2 * between(0, 3), grid * between(1, 9), 2 * between(1, 5)};
    const Picture expected = blank(format, content.x + content.width + between(0, 9),
                                   content.y + content.height + between(0, 3), colorimetry);
    const int step = 1 << (format_info(format).depth.bits - 8),
              black = colorimetry.full_range ? 0 : 16 * step;
    const bool yuv = format_info(format).model == ColorModel::Yuv;
    paint(expected.view(), [&](int index, int, int) {
      return index == 3 ? 256 * step - 1 : (yuv && index > 0 ? 128 * step : black);
    });
    copy_on_host(
        expected.view().crop(content),
        reference_scale(input.view(), format, content.width, content.height, ScaleMethod::Area).view());
    const Picture result = run(input, Picture(expected.layout(), colorimetry), {.target = content});
    EXPECT_EQ(scale_difference(result.view(), expected.view(), ScaleMethod::Area), "");
  }
}

TEST_F(Downscale, RefusesRectanglesOutsideThePicture) {
  const Picture input = noise(Format::I420, 8, 8);
  const Picture output = blank(Format::I420, 4, 4);
  for (const Rectangle& area : {Rectangle{6, 0, 3, 1}, Rectangle{0, -2, 2, 2}, Rectangle{0, 0, 0, 2}}) {
    EXPECT_THROW(run(input, output, {.source = area}), std::invalid_argument);
    EXPECT_THROW(run(input, output, {.target = area}), std::invalid_argument);
  }
}

TEST_F(Downscale, QueuedFramesKeepTheirOwnSettings) {
  const Picture input = noise(Format::NV12, 120, 40);
  const BackendPicture source(input, workspace_.stream());
  std::deque<BackendPicture> results;
  for (int index = 0; index < 10; ++index)
    results.emplace_back(Picture(Format::NV12, 50 - index, 9), workspace_.stream());
  for (int index = 0; index < 10; ++index) {
    downscaler_.run(source.view(), results[index].view(), {kMethods[index % kMethods.size()]}, workspace_);
  }
  for (int index = 0; index < 10; ++index) {
    const ScaleMethod method = kMethods[index % kMethods.size()];
    const Picture expected = reference_scale(input.view(), Format::NV12, 50 - index, 9, method);
    EXPECT_EQ(scale_difference(results[index].download().view(), expected.view(), method), "");
  }
}

}  // namespace
}  // namespace cudaimage::test
