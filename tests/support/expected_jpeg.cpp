#include "tests/support/expected_jpeg.hpp"

#include <algorithm>
#include <cstdio>

#include <jpeglib.h>

#include "tests/support/reference_jpeg.hpp"
#include "tests/support/reference_scale.hpp"

namespace cudaimage::test {
namespace {

std::array<int, 2> luma_factors(const FormatInfo& info, Subsampling subsampling) {
  if (subsampling == Subsampling::Auto && info.model == ColorModel::Yuv) {
    return {1 << info.components[1].shift_x, 1 << info.components[1].shift_y};
  }
  if (subsampling == Subsampling::Yuv444) return {1, 1};
  if (subsampling == Subsampling::Yuv422) return {2, 1};
  if (subsampling == Subsampling::Yuv411) return {4, 1};
  return {2, 2};
}

// Three bytes a pixel in the image's own colours. The format only says how they lie.
Picture full_size_pixels(const ImageView& image) {
  Picture pixels(Format::RGB, image.width, image.height);
  for (int index = 0; index < 3; ++index) {
    const bool neutral = index >= image.info().component_count;
    const ComponentInfo& part = image.info().components[neutral ? 0 : index];
    const ComponentView from = image.component(neutral ? 0 : index);
    const ComponentView to = pixels.view().component(index);
    for (int y = 0; y < to.height; ++y) {
      for (int x = 0; x < to.width; ++x) {
        *to.at(x, y) = neutral ? 128 : *from.at(x >> part.shift_x, y >> part.shift_y);
      }
    }
  }
  return pixels;
}

void transform_pixels(const ComponentView& pixels, const ColorTransform& transform) {
  for (int y = 0; y < pixels.height; ++y) {
    for (int x = 0; x < pixels.width; ++x) {
      uint8_t* pixel = pixels.at(x, y);
      const uint8_t before[] = {pixel[0], pixel[1], pixel[2]};
      for (int index = 0; index < 3; ++index)
        pixel[index] = transform.apply(index, before[0], before[1], before[2]);
    }
  }
}

}  // namespace

Bytes expected_jpeg(ImageView image, const EncodeOptions& settings) {
  const FormatInfo& info = image.info();
  if (!settings.convert_color) image.colorimetry = {};
  const Picture pixels =
      full_size_pixels(info.has_alpha ? on_background(image, settings.background).view() : image);
  const bool other_matrix = info.model == ColorModel::Yuv && image.colorimetry.matrix != ColorMatrix::Bt601;
  const bool converted = other_matrix || !image.colorimetry.full_range;
  if (converted) {
    transform_pixels(pixels.view().component(0),
                     color_transform(info.model, image.colorimetry, ColorModel::Yuv, {}));
  }
  const bool grey = settings.subsampling == Subsampling::Grey ||
                    (settings.subsampling == Subsampling::Auto && info.model == ColorModel::Grey);

  ReferenceJpegSettings reference{.quality = settings.quality,
                                  .restart_interval = settings.restart_interval,
                                  .optimize = settings.optimize_huffman};
  reference.sampling[0] = luma_factors(info, settings.subsampling);
  reference.adjust = [&](jpeg_compress_struct& codec) {
    if (converted || info.model != ColorModel::Rgb) codec.in_color_space = JCS_YCbCr;
    if (grey) jpeg_set_colorspace(&codec, JCS_GRAYSCALE);
    if (settings.progressive) jpeg_simple_progression(&codec);
  };
  return reference_encode(pixels.view(), reference);
}

std::string file_difference(std::span<const uint8_t> actual, std::span<const uint8_t> expected) {
  if (std::ranges::equal(actual, expected)) return {};
  return std::to_string(actual.size()) + " bytes for " + std::to_string(expected.size()) +
         ", which part at " + std::to_string(std::ranges::mismatch(actual, expected).in1 - actual.begin());
}

}  // namespace cudaimage::test
