#include "engine/geometry/sizing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/downscale/downscale.hpp"

namespace cudaimage {
namespace {

constexpr int kLongest = std::numeric_limits<int>::max();
constexpr double kThinnestBar = 2;

struct ExactSize {
  double width, height;
};

// The nearest multiple, halves rounded up, from `multiple` to `limit`. The limit wins over the multiple.
int round_to(double length, int multiple = 1, int limit = kLongest) {
  if (limit < multiple) multiple = 1;
  const int most = limit / multiple;
  return static_cast<int>(std::clamp<double>(std::floor(length / multiple + 0.5), 1, most)) * multiple;
}

// One division each, so that halves are exact.
double width_for(const SourceShape& source, double height) {
  return height * source.size.width * source.widening_numerator /
         (source.size.height * source.widening_denominator);
}

double height_for(const SourceShape& source, double width) {
  return width * source.size.height * source.widening_denominator /
         (source.size.width * source.widening_numerator);
}

ExactSize largest_inside(const SourceShape& source, double width, double height) {
  if (width_for(source, height) <= width) return {width_for(source, height), height};
  return {width, height_for(source, width)};
}

ExactSize unscaled(const SourceShape& source) {
  return {width_for(source, source.size.height), static_cast<double>(source.size.height)};
}

Size not_enlarged(const SourceShape& source, Size box) {
  return {std::min(box.width, round_to(unscaled(source).width)), std::min(box.height, source.size.height)};
}

// The factor's result, grown or shrunk into the ranges with its shape kept.
ExactSize by_factor(const SourceShape& source, double factor, const Lengths& widths, const Lengths& heights) {
  ExactSize size{unscaled(source).width / factor, source.size.height / factor};
  if (round_to(size.width) < widths.min()) size = {1.0 * widths.min(), height_for(source, widths.min())};
  if (round_to(size.height) < heights.min()) size = {width_for(source, heights.min()), 1.0 * heights.min()};
  if (round_to(size.width) <= widths.max() && round_to(size.height) <= heights.max()) return size;
  return largest_inside(source, widths.max(), heights.max());
}

// A side that is not given: rounded, then moved to what downstream takes.
struct ComputedSide {
  int length;
  bool off_shape;  // by more than rounding explains

  ComputedSide(double exact, int multiple, const Lengths& lengths, int limit = kLongest)
      : length(lengths.nearest(round_to(exact, multiple, limit), multiple)),
        off_shape(length != round_to(exact, multiple, limit) &&
                  (lengths.fixed() || std::abs(length - exact) >= multiple)) {}
};

Sizing from_sides(const ComputedSide& width, const ComputedSide& height, Fit fit) {
  return {{width.length, height.length}, width.off_shape || height.off_shape ? fit : Fit::Stretch};
}

// Caps may fix a side at the box's length, which then gets bars, or at the result.
std::optional<Sizing> contained(const SourceShape& source, Size box, int multiple, const Lengths& widths,
                                const Lengths& heights) {
  const Size limit =
      not_enlarged(source, {std::min(box.width, widths.max()), std::min(box.height, heights.max())});
  const ExactSize exact = largest_inside(source, limit.width, limit.height);
  if (widths.min() > box.width || heights.min() > box.height) return std::nullopt;
  return from_sides({exact.width, multiple, widths, limit.width},
                    {exact.height, multiple, heights, limit.height}, Fit::Contain);
}

Rectangle rectangle(Extent across, Extent down) {
  return {across.start, down.start, across.length, down.length};
}

Mapping place_upright(const SourceShape& source, const Sizing& sizing, Size grid) {
  const auto [width, height] = sizing.size;
  Mapping placement{{0, 0, source.size.width, source.size.height}, {0, 0, width, height}};
  if (sizing.fit == Fit::Cover) {
    placement.source =
        rectangle(middle(1.0 * source.size.width * width / width_for(source, height), source.size.width),
                  middle(1.0 * source.size.height * height / height_for(source, width), source.size.height));
  } else if (sizing.fit != Fit::Stretch) {
    const Size box = sizing.fit == Fit::Contain ? not_enlarged(source, sizing.size) : sizing.size;
    const ExactSize content = largest_inside(source, box.width, box.height);
    placement.target = rectangle(between_bars(content.width, width, grid.width),
                                 between_bars(content.height, height, grid.height));
  }
  return placement;
}

}  // namespace

Extent between_bars(double content, int whole, int grid) {
  const int length = round_to(content, grid);
  if (whole - content < kThinnestBar || length >= whole) return {0, whole};
  return {(whole - length) / 2 / grid * grid, length};
}

Extent middle(double part, int whole) {
  const int length = round_to(part, 1, whole);
  return {(whole - length) / 2, length};
}

int Lengths::min() const { return std::ranges::min(ranges, {}, &Range::min).min; }
int Lengths::max() const { return std::ranges::max(ranges, {}, &Range::max).max; }

int Lengths::nearest(int length, int multiple) const {
  std::optional<int64_t> best;
  for (const Range& range : ranges) {
    const int64_t step = std::lcm<int64_t>(range.step, multiple);
    const int64_t low = round_up<int64_t>(range.min, step);
    const int64_t high = range.max / step * step;
    if (low > high) continue;
    const int64_t candidate = std::clamp((length + step / 2) / step * step, low, high);
    if (!best || std::abs(candidate - length) < std::abs(*best - length)) best = candidate;
  }
  if (best) return static_cast<int>(*best);
  return multiple > 1 ? nearest(length, 1) : min();
}

Size given_sides(const SizeRequest& request, const Lengths& widths, const Lengths& heights) {
  return {request.width > 0 ? request.width : widths.fixed(),
          request.height > 0 ? request.height : heights.fixed()};
}

std::optional<Sizing> choose_size(const SourceShape& source, const SizeRequest& request,
                                  const Lengths& widths, const Lengths& heights) {
  const auto [width, height] = given_sides(request, widths, heights);
  if (width > 0 && height > 0 && request.fit == Fit::Contain) {
    return contained(source, {width, height}, request.multiple, widths, heights);
  }
  if ((width > 0 && !widths.allows(width)) || (height > 0 && !heights.allows(height))) return std::nullopt;
  if (width > 0 && height > 0) return Sizing{{width, height}, request.fit};
  if (width > 0) {
    return from_sides({1.0 * width, 1, widths}, {height_for(source, width), request.multiple, heights},
                      request.fit);
  }
  if (height > 0) {
    return from_sides({width_for(source, height), request.multiple, widths}, {1.0 * height, 1, heights},
                      request.fit);
  }
  const ExactSize exact = by_factor(source, request.factor, widths, heights);
  return from_sides({exact.width, request.multiple, widths}, {exact.height, request.multiple, heights},
                    request.fit);
}

Size turned_size(Size size, Orientation turn) {
  return swaps_sides(turn) ? Size{size.height, size.width} : size;
}

std::optional<Mapping> Fitting::place(Size picture) const {
  SourceShape shape = source;
  shape.size = turned_size(picture, turn);
  const std::optional<Sizing> sizing = choose_size(shape, request, widths, heights);
  if (!sizing || sizing->size != output) return std::nullopt;
  const Mapping turned = place_upright(shape, *sizing, grid);
  const Mapping back = Mapping::turning(shape.size.width, shape.size.height, inverse(turn));
  return Mapping{*back.map(turned.source), turned.target, turn};
}

Colorimetry with_natural_siting(const Colorimetry& input, const Mapping& placement) {
  Colorimetry output = flips_of(placement.turn).of(input);
  output.chroma_left = stays_cosited(output.chroma_left, placement.source.width, placement.target.width);
  output.chroma_top = stays_cosited(output.chroma_top, placement.source.height, placement.target.height);
  return output;
}

}  // namespace cudaimage
