// Every output format from every kind of file, upright and turned.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdio>

#include <jpeglib.h>

#include "kernels/jpeg/syntax/markers.hpp"
#include "tests/kernels/decode/decoding.hpp"
#include "tests/kernels/decode/files.hpp"

namespace cudaimage::test {
namespace {

int clamped_sample(const ImageView& image, int index, int x, int y) {
  const ComponentView part = image.component(index);
  return *part.at(std::clamp(x, 0, part.width - 1), std::clamp(y, 0, part.height - 1));
}

// The box mean where `format` has less chroma, and libjpeg's triangle filter where it has more.
Picture resampled(const ImageView& from, Format format) {
  return painted(format, from.width, from.height, [&](int index, int x, int y) {
    if (index == 3) return 255;
    const int finer_x = from.info().components[index].shift_x - format_info(format).components[index].shift_x;
    const int finer_y = from.info().components[index].shift_y - format_info(format).components[index].shift_y;
    const auto column = [&](int at) {
      if (finer_y < 0)
        return 2 * (clamped_sample(from, index, at, 2 * y) + clamped_sample(from, index, at, 2 * y + 1));
      if (finer_y == 0) return 4 * clamped_sample(from, index, at, y);
      return 3 * clamped_sample(from, index, at, y / 2) +
             clamped_sample(from, index, at, y / 2 + (y % 2 ? 1 : -1));
    };
    if (finer_x < 0) return (column(2 * x) + column(2 * x + 1) + 4) / 8;
    if (finer_x == 0) return (column(x) + (finer_y > 0 ? 1 + y % 2 : 2)) / 4;
    const int bias = finer_y > 0 ? 8 - x % 2 : 4 + 4 * (x % 2);
    return (3 * column(x / 2) + column(x / 2 + (x % 2 ? 1 : -1)) + bias) / 16;
  });
}

Picture jfif_planes(const ImageView& rgb) {
  constexpr double kWeights[3][3] = {
      {0.299, 0.587, 0.114}, {-0.168736, -0.331264, 0.5}, {0.5, -0.418688, -0.081312}};
  return painted(Format::Y444, rgb.width, rgb.height, [&](int index, int x, int y) {
    double value = index == 0 ? 0 : 128;
    for (int channel = 0; channel < 3; ++channel)
      value += kWeights[index][channel] * sample(rgb, channel, x, y);
    return std::min(static_cast<int>(std::lround(value)), 255);
  });
}

Picture turned(const ImageView& from, Orientation turn) {
  const bool swapped = swaps_sides(turn);
  return painted(from.format, swapped ? from.height : from.width, swapped ? from.width : from.height,
                 [&](int index, int x, int y) {
                   const ComponentView part = from.component(index);
                   const int right = part.width - 1, bottom = part.height - 1;
                   const std::pair<int, int> stored[] = {
                       {x, y}, {right - x, y},  {right - x, bottom - y}, {x, bottom - y},
                       {y, x}, {y, bottom - x}, {right - y, bottom - x}, {right - y, x}};
                   const auto [from_x, from_y] = stored[static_cast<int>(turn) - 1];
                   return *part.at(from_x, from_y);
                 });
}

class DecodeFormats : public testing::Test {
 protected:
  void expect_output(const Bytes& file, const Picture& expected, int tolerance = 0,
                     Orientation turn = Orientation::Upright) {
    const ImageLayout& shape = expected.layout();
    const Decoded result = decode_into(random_layout(random_, shape.format, shape.width, shape.height),
                                       workspace_, file, {.turn = turn});
    EXPECT_EQ(difference(result.picture.view(), expected.view(), tolerance), "");
    EXPECT_TRUE(result.picture.padding_intact());
  }

  void expect_every_format(const Bytes& file, const Picture& planes, int yuv_tolerance) {
    const Picture rgb = reference_decode(file);
    for (const Format format : kOutputFormats) {
      const bool is_rgb = format_info(format).model == ColorModel::Rgb;
      expect_output(file, resampled((is_rgb ? rgb : planes).view(), format), is_rgb ? 0 : yuv_tolerance);
    }
  }

  Bytes scene_file(Format format, const ReferenceJpegSettings& settings, int width = 43, int height = 21) {
    return reference_encode(scene_picture(random_, format, width, height).view(), settings);
  }

  static ReferenceJpegSettings sampled(int across, int down) {
    return {.sampling = {{{across, down}, {1, 1}, {1, 1}, {1, 1}}}};
  }

  Random random_{2};
  Workspace workspace_{backend()};
};

TEST_F(DecodeFormats, FromYCbCr) {
  for (const auto& [format, settings] : {std::pair(Format::I420, sampled(2, 2)),
                                         {Format::Y42B, sampled(2, 1)},
                                         {Format::Y444, sampled(1, 1)},
                                         {Format::I420, {.progressive = true}}}) {
    const Bytes file = scene_file(Format::RGB, settings);
    EXPECT_EQ(jpeg::read_header(file).natural_format, format);
    expect_every_format(file, reference_decode(file, format), 0);
  }
}

TEST_F(DecodeFormats, FromGrey) {
  const Bytes file = scene_file(Format::GRAY8, {});
  EXPECT_EQ(jpeg::read_header(file).natural_format, Format::GRAY8);
  expect_every_format(file, jfif_planes(reference_decode(file).view()), 0);
}

TEST_F(DecodeFormats, FromRgbCmykAndYcck) {
  for (const J_COLOR_SPACE space : {JCS_RGB, JCS_CMYK, JCS_YCCK}) {
    const auto set_space = [space](jpeg_compress_struct& codec) { jpeg_set_colorspace(&codec, space); };
    const Bytes file = scene_file(space == JCS_RGB ? Format::RGB : Format::RGBA, {.adjust = set_space});
    EXPECT_EQ(jpeg::read_header(file).natural_format, Format::RGB);
    expect_every_format(file, jfif_planes(reference_decode(file).view()), 1);
  }
}

TEST_F(DecodeFormats, OtherSamplingsGiveY444) {
  for (const ReferenceJpegSettings& settings : {sampled(4, 1), sampled(1, 2), sampled(4, 2), sampled(3, 1)}) {
    const Bytes file = scene_file(Format::RGB, settings);
    EXPECT_EQ(jpeg::read_header(file).natural_format, Format::Y444);
    const Picture planes = decode(workspace_, file, Format::Y444).picture;
    const ColorTransform to_rgb = color_transform(ColorModel::Yuv, {}, ColorModel::Rgb, {});
    const ImageView yuv = planes.view();
    const Picture rgb = painted(Format::RGB, yuv.width, yuv.height, [&](int index, int x, int y) {
      return to_rgb.apply(index, sample(yuv, 0, x, y), sample(yuv, 1, x, y), sample(yuv, 2, x, y));
    });
    EXPECT_EQ(difference(rgb.view(), reference_decode(file).view(), 1), "");
  }
}

TEST_F(DecodeFormats, EveryTurn) {
  const Bytes file = scene_file(Format::RGB, {});
  const Bytes full_chroma = scene_file(Format::RGB, sampled(1, 1), 42, 20);
  const Bytes even = scene_file(Format::RGB, {}, 42, 22);
  const Picture rgb = reference_decode(file), planes = reference_decode(even, Format::I420);
  for (int value = 1; value <= 8; ++value) {
    SCOPED_TRACE(value);
    const auto turn = static_cast<Orientation>(value);
    for (const Format format : {Format::RGB, Format::xBGR, Format::RGBP}) {
      expect_output(file, turned(resampled(rgb.view(), format).view(), turn), 0, turn);
    }
    for (const Format format : {Format::I420, Format::NV12}) {
      expect_output(even, turned(resampled(planes.view(), format).view(), turn), 0, turn);
    }
    const Picture upright = turned(reference_decode(full_chroma, Format::Y444).view(), turn);
    expect_output(full_chroma, resampled(upright.view(), Format::Y42B), 0, turn);
  }
}

// Ramps show where each sample lies: half a pixel off would be 4 levels.
TEST_F(DecodeFormats, ChromaOfAnOddSizeStaysOnItsPixelsInEveryTurn) {
  const Picture ramps =
      painted(Format::RGB, 27, 21, [](int index, int x, int y) { return 20 + 8 * (index == 2 ? y : x); });
  const Picture full = painted(Format::Y444, 27, 21,
                               [&](int index, int x, int y) { return sample(ramps.view(), index, x, y); });
  for (ReferenceJpegSettings settings : {sampled(2, 2), sampled(2, 1), sampled(1, 1)}) {
    settings.quality = 100;
    settings.adjust = [](jpeg_compress_struct& codec) { codec.in_color_space = JCS_YCbCr; };
    const Bytes file = reference_encode(ramps.view(), settings);
    for (int value = 1; value <= 8; ++value) {
      SCOPED_TRACE(value);
      const auto turn = static_cast<Orientation>(value);
      for (const Format format : {Format::I420, Format::NV12, Format::Y42B}) {
        const Picture expected = resampled(turned(full.view(), turn).view(), format);
        const Picture actual = decode_into(expected.layout(), workspace_, file, {.turn = turn}).picture;
        const Rectangle inside{2, 2, expected.view().width - 5, expected.view().height - 5};
        EXPECT_EQ(difference(actual.view().crop(inside), expected.view().crop(inside), 1), "");
      }
    }
  }
}

TEST_F(DecodeFormats, LimitedRangeIsExpandedOnlyForRgb) {
  const Bytes plain = scene_file(Format::RGB, sampled(1, 1));
  const Bytes file = with_segment(plain, jpeg::marker::kCom, "CS=ITU601");
  EXPECT_TRUE(jpeg::read_header(plain).colorimetry.full_range);
  EXPECT_FALSE(jpeg::read_header(file).colorimetry.full_range);
  const Picture planes = reference_decode(plain, Format::Y444);
  expect_output(file, planes);
  expect_output(file, reference_decode(plain, Format::GRAY8));
  const ImageView yuv = planes.view();
  const Picture rgb = painted(Format::RGB, yuv.width, yuv.height, [&](int index, int x, int y) {
    constexpr double kChroma[3][2] = {{0, 1.596}, {-0.392, -0.813}, {2.017, 0}};
    const double value = 1.1644 * (sample(yuv, 0, x, y) - 16) +
                         kChroma[index][0] * (sample(yuv, 1, x, y) - 128) +
                         kChroma[index][1] * (sample(yuv, 2, x, y) - 128);
    return std::clamp(static_cast<int>(std::lround(value)), 0, 255);
  });
  expect_output(file, rgb, 1);
}

}  // namespace
}  // namespace cudaimage::test
