// Where the parts of a picture go when it is cut, turned and scaled.
#pragma once

#include <optional>

#include "kernels/core/image.hpp"
#include "kernels/jpeg/syntax/metadata.hpp"

namespace cudaimage {

// `source` is cut out, turned, and scaled to fill `target`.
struct Mapping {
  Rectangle source, target;
  Orientation turn = Orientation::Upright;

  // For a whole picture, of this size before the turn.
  static Mapping turning(int width, int height, Orientation turn);

  // Where a region ends up, cut to the source; nothing if none of it is left.
  std::optional<Rectangle> map(const Rectangle& region) const;

  // The same for a point, which may lie outside.
  using Point = jpeg::Point;
  Point map_point(Point point) const;
  jpeg::Affine map_places(const jpeg::Affine& places) const {
    return places.then([this](Point point) { return map_point(point); });
  }
};

// What `region` has in common with `area`. An empty region counts where it lies.
std::optional<Rectangle> cut_to(const Rectangle& region, const Rectangle& area);

}  // namespace cudaimage
