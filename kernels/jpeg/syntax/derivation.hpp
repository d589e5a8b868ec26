// How a picture follows from that of its file. Metadata that speaks of places and sizes depends on it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

namespace cudaimage::jpeg {

struct Point {
  double x, y;

  bool operator==(const Point&) const = default;
};

// Where the file's corner lies in the picture, and where a step of one pixel to the right and one down lead.
struct Affine {
  Point origin{0, 0}, right{1, 0}, down{0, 1};

  Point operator()(Point point) const {
    return {origin.x + point.x * right.x + point.y * down.x, origin.y + point.x * right.y + point.y * down.y};
  }

  // This, and then `move`, which takes and gives a Point.
  template <class Move>
  Affine then(Move move) const {
    const Point corner = move(origin);
    const auto step = [&](Point from) {
      const Point to = move((*this)(from));
      return Point{to.x - corner.x, to.y - corner.y};
    };
    return {corner, step({1, 0}), step({0, 1})};
  }

  bool swaps_sides() const { return std::abs(right.y) > std::abs(right.x); }
  bool is_turned() const { return swaps_sides() || right.x < 0 || down.y < 0; }

  // The picture's pixels for one of the file's, along the picture's sides.
  Point scale() const { return {std::abs(right.x + down.x), std::abs(right.y + down.y)}; }

  bool operator==(const Affine&) const = default;
};

struct Derivation {
  int file_width = 0, file_height = 0;
  std::optional<Affine> places = Affine{};  // unknown after an element that does not tell
  bool keeps_size = true;                   // for when they are unknown
  bool is_whole = true;                     // nothing is known to be cut off or hidden

  bool swaps_sides() const { return places && places->swaps_sides(); }

  // Pixels for a unit of length, across and down, such that the picture prints as large as before. Files say
  // 72 when they do not know. Nothing if it cannot be worked out.
  std::optional<Point> resolution(Point in_file) const {
    constexpr Point kUnknown{72, 72};
    if (in_file == kUnknown || (!places && keeps_size)) return in_file;
    if (!places) return std::nullopt;
    const Point scale = places->scale(), turned = swaps_sides() ? Point{in_file.y, in_file.x} : in_file;
    return Point{turned.x * scale.x, turned.y * scale.y};
  }

  bool operator==(const Derivation&) const = default;
};

// The numerator of a resolution that EXIF or XMP states as a fraction.
inline uint32_t thousandths(double resolution) {
  return static_cast<uint32_t>(std::clamp<double>(std::round(resolution * 1000), 1, UINT32_MAX));
}

}  // namespace cudaimage::jpeg
