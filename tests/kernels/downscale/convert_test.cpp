#include "tests/kernels/downscale/fixture.hpp"

namespace cudaimage::test {
namespace {

// Where a chroma sample lies, in luma pixels from the picture's edge.
double chroma_position(int index, int shift, bool cosited) {
  if (shift == 0) return index + 0.5;
  return 2 * index + (cosited ? 0.5 : 1);
}

// Where chroma gains resolution, the nearer sample counts three times and the farther once. Where it loses
// some, both count twice.
Picture with_chroma_of(const ImageView& input, Format format) {
  const auto quarters = [](int index, int growth, int length) {
    const int nearer = growth > 0 ? index / 2 : index << -growth,
              farther = clamp(nearer + (index % 2 ? 1 : -1), 0, length - 1);
    return growth > 0 ? std::array{nearer, nearer, nearer, farther}
                      : std::array{nearer, nearer, nearer - growth, nearer - growth};
  };
  Picture result(ImageLayout::aligned(format, input.width, input.height), input.colorimetry);
  paint(result.view(), [&](int index, int x, int y) {
    const ComponentInfo &from = input.info().components[index], &to = format_info(format).components[index];
    int sum = 8;
    for (const int row : quarters(y, from.shift_y - to.shift_y, input.component(index).height)) {
      for (const int column : quarters(x, from.shift_x - to.shift_x, input.component(index).width))
        sum += sample(input, index, column, row);
    }
    return sum / 16;
  });
  return result;
}

class Convert : public DownscaleFixture {
 protected:
  Colorimetry any_colorimetry() {
    return {between(0, 1) == 0 ? ColorMatrix::Bt601 : ColorMatrix::Bt709, between(0, 1) == 0};
  }

  bool coin() { return between(0, 1) == 0; }
};

TEST_F(Convert, TakesRgbAndGreyToEveryOutputFormat) {
  for (int round = 0; round < rounds(kFilterFormats.size() * kConverterFormats.size()); ++round) {
    const Format from = kFilterFormats[round % kFilterFormats.size()];
    const Format to = kConverterFormats[round / kFilterFormats.size() % kConverterFormats.size()];
    if (format_info(from).model == ColorModel::Yuv || from == to) continue;
    const int width = round % 16 == 0 ? between(250, 530) : between(1, 30);
    const int height = between(1, 7);
    const Picture input = noise(from, width + between(0, 1) * 9, height, any_colorimetry());
    const Picture result = run(input, blank(to, width, height, any_colorimetry()));
    const Picture scaled = reference_scale(input.view(), from, width, height, ScaleMethod::Area);
    const Picture expected = reference_convert(scaled.view(), to, result.view().colorimetry);
    EXPECT_EQ(difference(result.view(), expected.view(), 1), "") << "from " << format_info(from).name;
  }
}

TEST_F(Convert, TakesYuvToEveryOutputFormatAtItsChromaResolution) {
  constexpr std::array kYuvFormats = {Format::I420, Format::YV12, Format::NV12, Format::NV21,
                                      Format::Y42B, Format::Y444, Format::YUY2, Format::UYVY,
                                      Format::YVYU, Format::NV16, Format::NV24};
  for (int round = 0; round < rounds(kYuvFormats.size() * kOutputFormats.size()); ++round) {
    const Format from = kYuvFormats[round % kYuvFormats.size()];
    const Format to = kOutputFormats[round / kYuvFormats.size() % kOutputFormats.size()];
    const Picture input = noise(from, 2 * between(24, 40), 2 * between(8, 12), any_colorimetry());
    const Picture output = blank(to, 2 * between(1, 12), 2 * between(1, 4), any_colorimetry());
    const Format planar = format_info(to).model == ColorModel::Yuv ? to : Format::Y444;
    const Picture scaled =
        reference_scale(input.view(), planar, output.view().width, output.view().height, ScaleMethod::Area);
    const Picture expected = reference_convert(scaled.view(), to, output.view().colorimetry);
    EXPECT_EQ(difference(run(input, output).view(), expected.view(), 1), "")
        << "from " << format_info(from).name;
  }
}

// Wide enough for any vector, with chroma that is doubled, kept or halved.
TEST_F(Convert, TakesWideYuvToOtherFormatsAtItsOwnSize) {
  constexpr std::array kSources = {Format::I420, Format::NV12, Format::YUY2, Format::Y444, Format::I420_12LE};
  constexpr std::array kTargets = {Format::I420, Format::NV12, Format::Y42B,
                                   Format::Y444, Format::RGB,  Format::xBGR};
  for (int round = 0; round < rounds(2 * kSources.size() * kTargets.size()); ++round) {
    const Format from = kSources[round % kSources.size()],
                 to = kTargets[round / kSources.size() % kTargets.size()];
    const int width = 2 * between(65, 150), height = 2 * between(1, round % 4 == 0 ? 40 : 4);
    const Picture input = noise(from, width, height, any_colorimetry());
    const Picture output = blank(to, width, height, coin() ? input.view().colorimetry : any_colorimetry());
    const ComponentInfo& chroma = format_info(to).components[1];
    const Picture scaled = with_chroma_of(
        input.view(), planar_yuv_format(format_info(from).depth, chroma.shift_x, chroma.shift_y));
    const Picture expected = reference_convert(scaled.view(), to, output.view().colorimetry);
    EXPECT_EQ(difference(run(input, output).view(), expected.view(), 1), "")
        << format_info(from).name << " to " << format_info(to).name;
  }
}

TEST_F(Convert, TakesYuvBetweenDepths) {
  const auto formats =
      joined(kDeepColorFormats, std::array{Format::I420, Format::NV12, Format::Y42B, Format::Y444});
  for (int round = 0; round < rounds(formats.size() * kConverterFormats.size()); ++round) {
    const Format from = formats[round % formats.size()];
    const Format to = kConverterFormats[round / formats.size() % kConverterFormats.size()];
    const FormatInfo &source = format_info(from), &target = format_info(to);
    if (source.model != ColorModel::Yuv || !(source.depth.is_deep() || target.depth.is_deep())) continue;
    const Picture input = noise(from, 2 * between(24, 40), 2 * between(8, 12), any_colorimetry());
    const Picture output = blank(to, 2 * between(1, 12), 2 * between(1, 4), any_colorimetry());
    const ComponentInfo chroma = target.model == ColorModel::Yuv ? target.components[1] : ComponentInfo{};
    const Picture scaled =
        reference_scale(input.view(), planar_yuv_format(source.depth, chroma.shift_x, chroma.shift_y),
                        output.view().width, output.view().height, ScaleMethod::Area);
    const Picture expected = reference_convert(scaled.view(), to, output.view().colorimetry);
    // P010 is scaled with 6 bits more, so the reference's rounding shows, times the matrix.
    const int tolerance = 1 + (source.depth.shift > 0 ? 3 << std::max(target.depth.bits - 10, 0) : 0);
    EXPECT_EQ(difference(run(input, output).view(), expected.view(), tolerance), "")
        << "from " << source.name;
  }
}

TEST_F(Convert, EightBitsComeBackFromEveryDepth) {
  for (const bool full_range : {false, true}) {
    const Colorimetry colorimetry{ColorMatrix::Bt709, full_range};
    const Picture input = noise(Format::I420, 37, 21, colorimetry);
    for (const Format deep : {Format::P010_10LE, Format::P016_LE, Format::I420_10LE, Format::I420_12LE}) {
      const Picture widened = run(input, blank(deep, 37, 21, colorimetry));
      EXPECT_EQ(difference(run(widened, blank(Format::NV12, 37, 21, colorimetry)).view(), input.view()), "");
    }
  }
}

TEST_F(Convert, StretchesTheChromaOfY41B) {
  const Picture input = blank(Format::Y41B, 32, 4);
  paint(input.view(), [](int index, int x, int) { return index == 0 ? 6 * x + 3 : 24 * x + 12; });
  const Picture result = run(input, blank(Format::Y444, 32, 4));
  for (int x = 2; x < 30; ++x) {
    for (int index = 0; index < 3; ++index) EXPECT_EQ(sample(result.view(), index, x, 1), 6 * x + 3) << x;
  }
}

TEST_F(Convert, RepackingChangesNoSample) {
  for (const ScaleMethod method : kMethods) {
    const Colorimetry colorimetry{ColorMatrix::Bt709, false, true};
    const Picture input = noise(Format::I420, 37, 21, colorimetry);
    const Picture planar = run(input, blank(Format::I420, 23, 13, colorimetry), {method});
    const Picture packed = run(input, blank(Format::NV12, 23, 13, colorimetry), {method});
    EXPECT_EQ(difference(packed.view(), planar.view()), "");
  }
}

TEST_F(Convert, GivesTheStandardsRed) {
  const Picture input = blank(Format::NV12, 8, 8, {ColorMatrix::Bt709, false});
  paint(input.view(), [](int index, int, int) { return std::array{63, 102, 240}[index]; });
  const Picture expected(Format::BGRA, 4, 4);
  paint(expected.view(), [](int index, int, int) { return std::array{255, 0, 0, 255}[index]; });
  EXPECT_EQ(difference(run(input, blank(Format::BGRA, 4, 4)).view(), expected.view(), 1), "");
}

TEST_F(Convert, CositedChromaIsAGreyPictureUnderItsNearestSiting) {
  for (const int width : {64, 48, 32, 30, 8}) {
    const Picture input = noise(Format::I420, 64, 16, {.chroma_left = true});
    const Picture result = run(input, blank(Format::I420, width, 8, {.chroma_left = width >= 32}));
    const Picture expected = reference_scale(input.view(), Format::I420, width, 8, ScaleMethod::Area);
    EXPECT_EQ(difference(result.view(), expected.view()), "");
  }
}

// U rises by 12 for each pixel to the right and V for each row down, so a quarter pixel is 3 levels.
TEST_F(Convert, ChromaLandsWhereTheOutputSaysItIs) {
  constexpr double kSlope = 12;
  constexpr std::array kFormats = {Format::I420, Format::NV12, Format::Y42B, Format::Y444};
  for (int round = 0; round < rounds(60); ++round) {
    const Colorimetry from{.chroma_left = coin(), .chroma_top = coin()};
    const Picture input =
        blank(round % 5 == 0 ? Format::YUY2 : random_choice(random_, kFormats), 20, 20, from);
    const ComponentInfo source = input.view().info().components[1];
    paint(input.view(), [&](int index, int x, int y) {
      return static_cast<int>(kSlope * (index == 1 ? chroma_position(x, source.shift_x, from.chroma_left)
                                                   : chroma_position(y, source.shift_y, from.chroma_top)));
    });
    const int ratio = between(1, 2);
    const int size = 16 / ratio;
    const Rectangle area{1 + 2 * between(0, 1), 1 + 2 * between(0, 1), 16, 16};
    const Colorimetry to{.chroma_left = coin(), .chroma_top = coin()};
    const Picture result = run(input, blank(random_choice(random_, kFormats), size, size, to),
                               {coin() ? ScaleMethod::Area : ScaleMethod::Bilinear, area});
    const ComponentInfo target = result.view().info().components[1];
    const int x = size / 2 >> target.shift_x;
    const int y = size / 2 >> target.shift_y;
    EXPECT_NEAR(sample(result.view(), 1, x, y),
                kSlope * (area.x + ratio * chroma_position(x, target.shift_x, to.chroma_left)), 1);
    EXPECT_NEAR(sample(result.view(), 2, x, y),
                kSlope * (area.y + ratio * chroma_position(y, target.shift_y, to.chroma_top)), 1);
  }
}

TEST_F(Convert, ChromaFromRgbLandsWhereTheOutputSaysItIs) {
  const Picture input = blank(Format::RGB, 9, 9);
  paint(input.view(), [](int index, int x, int y) { return index == 2 ? 8 * x + 20 * y + 14 : 0; });
  for (const bool left : {false, true}) {
    for (const bool top : {false, true}) {
      const Picture result = run(input, blank(Format::NV12, 9, 9, {.chroma_left = left, .chroma_top = top}));
      const double blue = 8 * chroma_position(2, 1, left) + 20 * chroma_position(1, 1, top);
      EXPECT_NEAR(sample(result.view(), 1, 2, 1), 128 + blue / 2, 0.5);
    }
  }
}

}  // namespace
}  // namespace cudaimage::test
