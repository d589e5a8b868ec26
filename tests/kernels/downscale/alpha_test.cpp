#include "kernels/downscale/alpha.hpp"

#include "tests/kernels/downscale/fixture.hpp"

namespace cudaimage::test {
namespace {

constexpr std::array kAlphaFormats = {Format::RGBA, Format::BGRA, Format::ARGB, Format::ABGR};

using Alpha = DownscaleFixture;

TEST_F(Alpha, EveryProductIsRoundedToTheNearest) {
  for (uint32_t alpha = 0; alpha < 256; ++alpha) {
    for (uint32_t color = 0; color < 256; ++color) {
      const uint32_t product = (2 * color * alpha + 255) / 510;
      ASSERT_EQ(scaling::premultiplied(color * 0x010101 | alpha << 24, 24), product * 0x010101 | alpha << 24);
      ASSERT_EQ(scaling::premultiplied(color * 0x01010100 | alpha, 0), product * 0x01010100 | alpha);
    }
  }
}

// On the backend, whose reciprocal differs from the host's.
TEST_F(Alpha, EveryQuotientIsRoundedDown) {
  const Picture input =
      painted(Format::RGBA, 256, 256, [](int index, int x, int y) { return index == 3 ? y : x; });
  BackendPicture picture(input, workspace_.stream());
  constexpr scaling::AlphaStep kStep = scaling::AlphaStep::Unpremultiply;
  if (on_cuda()) scaling::apply_alpha_on_gpu(kStep, picture.view(), picture.view(), workspace_.stream());
  if (!on_cuda()) scaling::apply_alpha_on_cpu(kStep, picture.view(), picture.view());
  const Picture expected = painted(Format::RGBA, 256, 256, [](int index, int color, int alpha) {
    return index == 3 ? alpha : (alpha == 0 ? color : std::min(255 * color / alpha, 255));
  });
  EXPECT_EQ(difference(picture.download().view(), expected.view()), "");
}

TEST_F(Alpha, HiddenColourChangesNothing) {
  for (int round = 0; round < rounds(32); ++round) {
    const Format format = kAlphaFormats[round % 4];
    const ScaleMethod method = kMethods[round / 4 % 4];
    const int width = between(2, round % 3 == 0 ? 600 : 40), height = between(1, 5);
    const Picture input = noise(format, 2 * width + (round < 16 ? 0 : 3), 2 * height);
    const auto hidden_as = [&](int hidden) {
      return painted(format, input.view().width, input.view().height, [&](int index, int x, int y) {
        if (sample(input.view(), 3, x, y) >= 128) return sample(input.view(), index, x, y);
        return index == 3 ? 0 : hidden;
      });
    };
    const Picture output = blank(format, width, height);
    const Picture result = run(hidden_as(255), output, {method});
    EXPECT_EQ(difference(result.view(), run(hidden_as(0), output, {method}).view()), "");
    EXPECT_EQ(
        scale_difference(result.view(),
                         reference_scale(hidden_as(90).view(), format, width, height, method).view(), method),
        "");
  }
}

TEST_F(Alpha, OpaquePicturesScaleAsThoseWithout) {
  for (int round = 0; round < rounds(20); ++round) {
    const int width = between(1, 50), height = between(1, 9);
    const Picture plain = noise(Format::RGB, round < 5 ? 2 * width : between(1, 120), 2 * height);
    const Format format = kAlphaFormats[round % 4];
    const Picture opaque = painted(
        format, plain.view().width, plain.view().height,
        [&](int index, int x, int y) { return index == 3 ? 255 : sample(plain.view(), index, x, y); });
    const DownscaleSettings settings{kMethods[round % kMethods.size()]};
    EXPECT_EQ(difference(run(opaque, blank(format, width, height), settings).view(),
                         run(plain, blank(Format::RGB, width, height), settings).view()),
              "");
  }
}

TEST_F(Alpha, APictureThatKeepsItsSizeKeepsItsBytes) {
  const Picture input = noise(Format::BGRA, 30, 12);
  const Rectangle area{3, 1, 21, 9};
  for (const ScaleMethod method : kMethods)
    EXPECT_EQ(
        difference(run(input, blank(Format::BGRA, 21, 9), {method, area}).view(), input.view().crop(area)),
        "");
}

}  // namespace
}  // namespace cudaimage::test
