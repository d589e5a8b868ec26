#include "engine/geometry/mapping.hpp"

#include <algorithm>
#include <utility>

namespace cudaimage {
namespace {

struct Span {
  int start, length;
};

Span across(const Rectangle& area) { return {area.x, area.width}; }
Span down(const Rectangle& area) { return {area.y, area.height}; }
Rectangle rectangle(Span columns, Span rows) {
  return {columns.start, rows.start, columns.length, rows.length};
}

std::optional<Span> cut_span(Span region, Span area) {
  const int64_t area_end = int64_t{area.start} + area.length;
  const int begin = std::max(region.start, area.start);
  const int64_t end = std::min(int64_t{region.start} + region.length, area_end);
  if (begin >= area_end || end - begin < (region.length > 0 ? 1 : 0)) return std::nullopt;
  return Span{begin, static_cast<int>(end - begin)};
}

// The region lies within `from`. One that is not empty keeps at least a pixel.
Span map_span(Span region, Span from, bool mirrors, Span to) {
  const int offset = region.start - from.start;
  const int begin = mirrors ? from.length - offset - region.length : offset;
  const auto scaled = [&](int64_t edge) {
    return static_cast<int>((edge * to.length + from.length / 2) / from.length);
  };
  const int start = std::min(scaled(begin), to.length - 1);
  return {to.start + start, region.length > 0 ? std::max(scaled(begin + region.length) - start, 1) : 0};
}

}  // namespace

std::optional<Rectangle> cut_to(const Rectangle& region, const Rectangle& area) {
  const auto columns = cut_span(across(region), across(area));
  const auto rows = cut_span(down(region), down(area));
  if (!columns || !rows) return std::nullopt;
  return rectangle(*columns, *rows);
}

Mapping Mapping::turning(int width, int height, Orientation turn) {
  const Rectangle whole{0, 0, width, height};
  return {whole, swaps_sides(turn) ? rectangle(down(whole), across(whole)) : whole, turn};
}

std::optional<Rectangle> Mapping::map(const Rectangle& region) const {
  const auto part = cut_to(region, source);
  if (!part) return std::nullopt;
  const auto [mirrors_columns, mirrors_rows, swaps] = flips_of(turn);
  const Span columns =
      map_span(across(*part), across(source), mirrors_columns, swaps ? down(target) : across(target));
  const Span rows = map_span(down(*part), down(source), mirrors_rows, swaps ? across(target) : down(target));
  return swaps ? rectangle(rows, columns) : rectangle(columns, rows);
}

Mapping::Point Mapping::map_point(Point point) const {
  Point share{(point.x - source.x) / source.width, (point.y - source.y) / source.height};
  const Flips steps = flips_of(turn);
  if (steps.mirrors_columns) share.x = 1 - share.x;
  if (steps.mirrors_rows) share.y = 1 - share.y;
  if (steps.swaps_sides) std::swap(share.x, share.y);
  return {target.x + share.x * target.width, target.y + share.y * target.height};
}

}  // namespace cudaimage
