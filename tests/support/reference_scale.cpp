#include "tests/support/reference_scale.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace cudaimage::test {
namespace {

bool is_filter(ScaleMethod method) { return method != ScaleMethod::Area && method != ScaleMethod::Nearest; }

double filter_at(ScaleMethod method, double offset) {
  const double x = std::abs(offset);
  if (method == ScaleMethod::Bilinear) return x < 1 ? 1 - x : 0;
  if (method == ScaleMethod::Bicubic) {
    if (x < 1) return 1 - 2.5 * x * x + 1.5 * x * x * x;
    return x < 2 ? 2 - 4 * x + 2.5 * x * x - 0.5 * x * x * x : 0;
  }
  if (x == 0) return 1;
  const double angle = std::numbers::pi * x;
  return x < 3 ? 3 * std::sin(angle) * std::sin(angle / 3) / (angle * angle) : 0;
}

// One side of a component, by the pixels of its picture.
struct Side {
  int samples;
  int64_t pixels, pixels_a_sample;
};

// Places count in parts of which a pixel of either picture has a whole number. So the sums of Area, and which
// of them are halves, are exact.
double weight_of(ScaleMethod method, int source, const Side& from, int target, const Side& to) {
  const int64_t source_size = from.pixels_a_sample * to.pixels,
                target_size = to.pixels_a_sample * from.pixels;
  if (method == ScaleMethod::Nearest)
    return std::min<int64_t>((2 * target + 1) * target_size / (2 * source_size), from.samples - 1) == source;
  if (method == ScaleMethod::Area) {
    const int64_t overlap = std::min({source + 1 == from.samples ? INT64_MAX : (source + 1) * source_size,
                                      (target + 1) * target_size, from.pixels * to.pixels}) -
                            std::max(source * source_size, target * target_size);
    return static_cast<double>(std::max<int64_t>(overlap, 0));
  }
  const double ratio = static_cast<double>(target_size) / static_cast<double>(source_size);
  return filter_at(
      method, (source + 0.5 - std::min<double>((target + 0.5) * ratio, from.samples)) / std::max(ratio, 1.0));
}

struct Mix {
  std::vector<std::pair<int, double>> terms;
  double total = 0;
};

std::vector<Mix> mixes(ScaleMethod method, const Side& from, const Side& to) {
  const int sources = from.samples, targets = to.samples, reach = 5 * (sources / targets + 2);
  std::vector<Mix> all(targets);
  for (int target = 0; target < targets; ++target) {
    const int middle = static_cast<int>((target + 0.5) * sources / targets);
    for (int source = std::max(middle - reach, 0); source < std::min(middle + reach, sources); ++source) {
      const double weight = weight_of(method, source, from, target, to);
      if (weight != 0) all[target].terms.emplace_back(source, weight);
      all[target].total += weight;
    }
  }
  return all;
}

int rounded(double value, int white) {
  return std::clamp(static_cast<int>(std::floor(value + 0.5)), 0, white);
}

void scale_component(const ImageView& input, const ImageView& output, int index, ScaleMethod method) {
  const ComponentView from = input.component(index), to = output.component(index);
  const ComponentInfo &part = input.info().components[index], &new_part = output.info().components[index];
  const Depth& depth = output.info().depth;
  const int bytes = depth.is_deep() ? 2 : 1, white = depth.white();
  const bool rounds_between = bytes == 1 && is_filter(method);
  const std::vector<Mix> across = mixes(method, {from.width, input.width, 1 << part.shift_x},
                                        {to.width, output.width, 1 << new_part.shift_x});
  const std::vector<Mix> down = mixes(method, {from.height, input.height, 1 << part.shift_y},
                                      {to.height, output.height, 1 << new_part.shift_y});

  std::vector<double> narrowed(size_t(to.width) * from.height);
  for (int y = 0; y < from.height; ++y) {
    for (int x = 0; x < to.width; ++x) {
      double sum = 0;
      for (const auto& [source, weight] : across[x].terms)
        sum += weight * (read_sample(from.at(source, y), bytes) >> depth.shift);
      narrowed[size_t(y) * to.width + x] = rounds_between ? rounded(sum / across[x].total, white) : sum;
    }
  }
  for (int y = 0; y < to.height; ++y) {
    for (int x = 0; x < to.width; ++x) {
      double sum = 0;
      for (const auto& [source, weight] : down[y].terms)
        sum += weight * narrowed[size_t(source) * to.width + x];
      const int value = rounded(sum / (down[y].total * (rounds_between ? 1 : across[x].total)), white);
      write_sample(to.at(x, y), bytes, value << depth.shift);
    }
  }
}

// change(colour, alpha) gives each colour.
template <class Change>
Picture with_colors(const ImageView& image, Change change) {
  return painted(
      image.format, image.width, image.height,
      [&](int index, int x, int y) {
        const int alpha = sample(image, 3, x, y);
        return index == 3 ? alpha : change(sample(image, index, x, y), alpha);
      },
      image.colorimetry);
}

Picture premultiplied(const ImageView& image) {
  const int white = image.info().depth.white();
  return with_colors(image,
                     [&](int color, int alpha) { return rounded(1.0 * color * alpha / white, white); });
}

// Pillow's division of 8 bits rounds down.
Picture unpremultiplied(const ImageView& image) {
  const Depth depth = image.info().depth;
  return with_colors(image, [&](int color, int alpha) {
    if (alpha == 0) return color;
    return depth.is_deep() ? rounded(1.0 * depth.white() * color / alpha, depth.white())
                           : std::min(255 * color / alpha, 255);
  });
}

Picture scale_components(const ImageView& input, Format format, int width, int height, ScaleMethod method) {
  Picture result(ImageLayout::aligned(format, width, height), input.colorimetry);
  for (int index = 0; index < format_info(format).component_count; ++index)
    scale_component(input, result.view(), index, method);
  return result;
}

using Color = std::array<double, 3>;

struct Encoding {
  ColorModel model;
  double red, blue;  // their shares of luma
  double step, white, black, luma_span, chroma_span;

  explicit Encoding(const ImageView& image)
      : model(image.info().model),
        red(image.colorimetry.matrix == ColorMatrix::Bt709 ? 0.2126 : 0.299),
        blue(image.colorimetry.matrix == ColorMatrix::Bt709 ? 0.0722 : 0.114),
        step(1 << (image.info().depth.bits - 8)),
        white(image.info().depth.white()),
        black(image.colorimetry.full_range ? 0 : 16 * step),
        luma_span(image.colorimetry.full_range ? white : 219 * step),
        chroma_span(image.colorimetry.full_range ? white : 224 * step) {}

  Color decode(Color samples) const {
    const double luma = (samples[0] - black) / luma_span;
    if (model == ColorModel::Grey) return {luma, luma, luma};
    if (model == ColorModel::Rgb)
      return {luma, (samples[1] - black) / luma_span, (samples[2] - black) / luma_span};
    const double more_blue = (samples[1] - 128 * step) / chroma_span * 2 * (1 - blue);
    const double more_red = (samples[2] - 128 * step) / chroma_span * 2 * (1 - red);
    return {luma + more_red, luma - (red * more_red + blue * more_blue) / (1 - red - blue), luma + more_blue};
  }

  double encode(const Color& rgb, int component) const {
    if (model == ColorModel::Rgb) return black + luma_span * rgb[component];
    const double luma = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];
    if (component == 0) return black + luma_span * luma;
    return 128 * step +
           chroma_span / 2 * (component == 1 ? (rgb[2] - luma) / (1 - blue) : (rgb[0] - luma) / (1 - red));
  }
};

Color samples_at(const ImageView& image, int x, int y) {
  const FormatInfo& info = image.info();
  Color samples{};
  for (int index = 0; index < std::min(info.component_count, 3); ++index) {
    const ComponentInfo& part = info.components[index];
    samples[index] = sample(image, index, std::min(x, image.width - 1) >> part.shift_x,
                            std::min(y, image.height - 1) >> part.shift_y);
  }
  return samples;
}

void convert_component(const ImageView& input, const ImageView& output, int index) {
  const Encoding from(input);
  const Encoding to(output);
  const ComponentView part = output.component(index);
  const int columns = 1 << output.info().components[index].shift_x;
  const int rows = 1 << output.info().components[index].shift_y;
  const bool has_alpha = input.info().has_alpha && output.info().has_alpha;
  for (int y = 0; y < part.height; ++y) {
    for (int x = 0; x < part.width; ++x) {
      double sum = 0;
      for (int pixel = 0; pixel < columns * rows && index < 3; ++pixel) {
        sum += to.encode(
            from.decode(samples_at(input, x * columns + pixel % columns, y * rows + pixel / columns)), index);
      }
      const double alpha = has_alpha ? sample(input, 3, x, y) / from.white * to.white : to.white;
      set_sample(output, index, x, y,
                 rounded(index == 3 ? alpha : sum / (columns * rows), output.info().depth.white()));
    }
  }
}

}  // namespace

Picture reference_scale(const ImageView& input, Format format, int width, int height, ScaleMethod method) {
  if (!input.info().has_alpha || method == ScaleMethod::Nearest ||
      (width == input.width && height == input.height))
    return scale_components(input, format, width, height, method);
  return unpremultiplied(scale_components(premultiplied(input).view(), format, width, height, method).view());
}

std::string scale_difference(const ImageView& actual, const ImageView& expected, ScaleMethod method) {
  if (!is_filter(method))
    return difference(actual, expected, expected.info().depth.shift > 0);  // rounded twice
  if (!expected.info().has_alpha) return difference(actual, expected, 1);
  // Dividing by a small alpha magnifies the 1, and multiplying again rounds once more.
  return difference(premultiplied(actual).view(), premultiplied(expected).view(), 2);
}

Picture reference_scale_fields(const ImageView& input, int width, int height, ScaleMethod method) {
  Picture result(ImageLayout::aligned(input.format, width, height), input.colorimetry);
  for (const Field field : {Field::Bottom, Field::Top}) {
    for (int index = 0; result.view().field(field).height > 0 && index < input.info().component_count;
         ++index)
      scale_component(input.field(field), result.view().field(field), index, method);
  }
  return result;
}

Picture reference_turn(const ImageView& input, const Flips& turn) {
  const int width = turn.swaps_sides ? input.height : input.width;
  const int height = turn.swaps_sides ? input.width : input.height;
  return painted(input.format, width, height, [&](int component, int x, int y) {
    const ComponentInfo& part = input.info().components[component];
    const int columns = 1 << part.shift_x, rows = 1 << part.shift_y, count = columns * rows;
    int sum = count / 2;
    for (int pixel = 0; pixel < count; ++pixel) {
      int column = std::min(x * columns + pixel % columns, width - 1);
      int row = std::min(y * rows + pixel / columns, height - 1);
      if (turn.swaps_sides) std::swap(column, row);
      if (turn.mirrors_columns) column = input.width - 1 - column;
      if (turn.mirrors_rows) row = input.height - 1 - row;
      sum += sample(input, component, column / columns, row / rows);
    }
    return sum / count;
  });
}

Picture on_background(const ImageView& input, uint32_t argb) {
  const Encoding encoding(input);
  return painted(
      input.format, input.width, input.height,
      [&](int index, int x, int y) {
        const double cover = input.info().has_alpha ? sample(input, 3, x, y) / encoding.white : 1;
        if (index == 3) return input.info().depth.white();
        const double under =
            std::round(encoding.black + encoding.luma_span * (argb >> (16 - 8 * index) & 255) / 255);
        return rounded(cover * sample(input, index, x, y) + (1 - cover) * under, input.info().depth.white());
      },
      input.colorimetry);
}

Picture reference_convert(const ImageView& source, Format format, Colorimetry colorimetry) {
  const bool loses_alpha = source.info().has_alpha && !format_info(format).has_alpha;
  const std::optional<Picture> opaque = loses_alpha ? std::optional(on_background(source)) : std::nullopt;
  const ImageView input = opaque ? opaque->view() : source;
  // Grey from YUV is its luma.
  if (format_info(format).model == ColorModel::Grey && input.info().model == ColorModel::Yuv)
    colorimetry.matrix = input.colorimetry.matrix;
  Picture result(ImageLayout::aligned(format, input.width, input.height), colorimetry);
  for (int index = 0; index < format_info(format).component_count; ++index) {
    convert_component(input, result.view(), index);
  }
  return result;
}

}  // namespace cudaimage::test
