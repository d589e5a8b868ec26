#include <gtest/gtest.h>

#include "tests/elements/pipeline.hpp"
#include "tests/support/reference_median.hpp"

namespace cudaimage::test {
namespace {

TEST(Median, EveryFormatAndSizeInOneStream) {
  Pipeline pipeline("appsrc name=in ! cudamedian ! appsink name=out sync=false");
  int index = 0;
  for (const Format format : kFilterFormats) {
    for (const auto& [width, height] : {std::pair(1, 1), {37, 21}, {64, 16}}) {
      const Picture input = noise_picture(format, width, height, index);
      pipeline.push(to_buffer(input, index++), raw_caps(format, width, height));
      EXPECT_EQ(difference(to_picture(pipeline.pull()).view(), naive_median(input).view()), "");
    }
  }
}

TEST(Median, SettingsHoldFromTheNextFrame) {
  const Picture input = noise_picture(Format::I420, 40, 30, 1);
  Pipeline pipeline("appsrc name=in ! cudamedian name=median ! appsink name=out sync=false");
  auto next = [&, index = 0](int radius_x, int radius_y) mutable {
    pipeline.push(to_buffer(input, index++), raw_caps(Format::I420, 40, 30));
    EXPECT_EQ(difference(to_picture(pipeline.pull()).view(), naive_median(input, radius_x, radius_y).view()),
              "");
  };
  next(1, 1);
  pipeline.set("median", "radius", "3");
  next(3, 3);
  pipeline.set("median", "radius-y", "0");
  next(3, 0);
  pipeline.set("median", "radius", "0");
  next(0, 0);
}

TEST(Median, HotPixelsGoAndThinLinesStay) {
  for (const auto& [format, unit] : {std::pair(Format::GRAY8, 1), {Format::GRAY16_LE, 256}}) {
    const auto picture = [format = format, unit = unit](int corner, int faint) {
      return painted(format, 20, 12, [&](int, int x, int y) {
        return unit * (x + y == 0 ? corner : x == 4 && y == 5 ? faint : x == 10 ? 250 : 100);
      });
    };
    const Picture input = picture(165, 164);
    EXPECT_EQ(difference(filter_picture("cudamedian replace=specks", input).view(), picture(100, 164).view()),
              "");
    EXPECT_EQ(difference(filter_picture("cudamedian replace=specks threshold=63", input).view(),
                         picture(100, 100).view()),
              "");
    EXPECT_EQ(sample(filter_picture("cudamedian replace=outliers", input).view(), 0, 10, 5), 100 * unit);
  }
}

TEST(Median, LumaOnlyLeavesChroma) {
  const Picture input = noise_picture(Format::NV12, 24, 18, 2);
  const Picture output = filter_picture("cudamedian luma-only=true", input);
  EXPECT_EQ(sample(output.view(), 0, 5, 5), sample(naive_median(input).view(), 0, 5, 5));
  for (int x = 0; x < 12; ++x) EXPECT_EQ(sample(output.view(), 2, x, 4), sample(input.view(), 2, x, 4));
}

TEST(Median, ZeroBorderIsBlackInTheStreamsRange) {
  Picture white(Format::Y444, 4, 4);
  std::ranges::fill(white.bytes(), 200);
  const Picture limited = filter_picture("cudamedian border=zero", white);
  EXPECT_EQ(sample(limited.view(), 0, 0, 0), 16);
  EXPECT_EQ(sample(limited.view(), 1, 0, 0), 128);
  EXPECT_EQ(sample(filter_picture("cudamedian border=zero", white, ",colorimetry=1:4:0:0").view(), 0, 0, 0),
            0);
}

}  // namespace
}  // namespace cudaimage::test
