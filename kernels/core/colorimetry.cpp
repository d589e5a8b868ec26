#include "kernels/core/colorimetry.hpp"

#include <cmath>

namespace cudaimage {
namespace {

using Triple = std::array<double, 3>;

Triple luma_weights(ColorMatrix matrix) {
  const auto from_red_and_blue = [](double red, double blue) { return Triple{red, 1 - red - blue, blue}; };
  switch (matrix) {
    case ColorMatrix::Bt709:
      return from_red_and_blue(0.2126, 0.0722);
    case ColorMatrix::Bt2020:
      return from_red_and_blue(0.2627, 0.0593);
    case ColorMatrix::Smpte240m:
      return from_red_and_blue(0.212, 0.087);
    case ColorMatrix::Fcc:
      return from_red_and_blue(0.30, 0.11);
    case ColorMatrix::Bt601:
      break;
  }
  return from_red_and_blue(0.299, 0.114);
}

struct Range {
  double black, luma_span, chroma_span, neutral;
};

Range range_of(const ColorEncoding& encoding) {
  const double step = 1 << (encoding.bits - 8), white = 256 * step - 1;
  return encoding.colorimetry.full_range ? Range{0, white, white, 128 * step}
                                         : Range{16 * step, 219 * step, 224 * step, 128 * step};
}

Triple to_unit_rgb(const ColorEncoding& encoding, const Triple& samples) {
  const auto& [model, colorimetry, bits] = encoding;
  const Range range = range_of(encoding);
  const auto unit = [&](double sample) { return (sample - range.black) / range.luma_span; };
  if (model == ColorModel::Rgb) return {unit(samples[0]), unit(samples[1]), unit(samples[2])};
  const double luma = unit(samples[0]);
  if (model == ColorModel::Grey) return {luma, luma, luma};
  const Triple weights = luma_weights(colorimetry.matrix);
  const double blue = luma + 2 * (1 - weights[2]) * (samples[1] - range.neutral) / range.chroma_span;
  const double red = luma + 2 * (1 - weights[0]) * (samples[2] - range.neutral) / range.chroma_span;
  return {red, (luma - weights[0] * red - weights[2] * blue) / weights[1], blue};
}

Triple from_unit_rgb(const ColorEncoding& encoding, const Triple& rgb) {
  const auto& [model, colorimetry, bits] = encoding;
  const Range range = range_of(encoding);
  const auto sample = [&](double unit) { return range.black + unit * range.luma_span; };
  if (model == ColorModel::Rgb) return {sample(rgb[0]), sample(rgb[1]), sample(rgb[2])};
  const Triple weights = luma_weights(colorimetry.matrix);
  const double luma = weights[0] * rgb[0] + weights[1] * rgb[1] + weights[2] * rgb[2];
  return {sample(luma), range.neutral + range.chroma_span * (rgb[2] - luma) / (2 * (1 - weights[2])),
          range.neutral + range.chroma_span * (rgb[0] - luma) / (2 * (1 - weights[0]))};
}

}  // namespace

AffineMap color_map(const ColorEncoding& from, const ColorEncoding& to) {
  const auto map = [&](const Triple& samples) { return from_unit_rgb(to, to_unit_rgb(from, samples)); };
  const Triple origin = map({0, 0, 0});
  const std::array<Triple, 3> axes = {map({1, 0, 0}), map({0, 1, 0}), map({0, 0, 1})};
  AffineMap rows{};
  for (int row = 0; row < 3; ++row) {
    for (int axis = 0; axis < 3; ++axis) rows[row][axis] = axes[axis][row] - origin[row];
    rows[row][3] = origin[row];
  }
  return rows;
}

ColorTransform color_transform(ColorModel from_model, const Colorimetry& from, ColorModel to_model,
                               const Colorimetry& to) {
  const AffineMap map = color_map({from_model, from}, {to_model, to});
  const auto fixed = [](double value) { return static_cast<int32_t>(std::lround(value * 65536)); };
  ColorTransform transform{};
  for (int row = 0; row < 3; ++row) {
    for (int axis = 0; axis < 3; ++axis) transform.rows[row][axis] = fixed(map[row][axis]);
    transform.rows[row][3] = fixed(map[row][3] + 0.5);
  }
  return transform;
}

}  // namespace cudaimage
