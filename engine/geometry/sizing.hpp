// The arithmetic of resizing: the output's size, and where the picture goes in it.
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "engine/geometry/mapping.hpp"

namespace cudaimage {

inline constexpr int kMaxResizedSide = 65535;

struct Size {
  int width = 0, height = 0;

  bool operator==(const Size&) const = default;
};

// What the properties ask for. A side of 0 is left open.
struct SizeRequest {
  int width = 0, height = 0;
  double factor = 2;
  Fit fit = Fit::Pad;
  int multiple = 1;
};

// The picture to scale. To keep its shape in the output's pixels, its width is multiplied by a fraction.
struct SourceShape {
  Size size;
  double widening_numerator = 1, widening_denominator = 1;
};

// The lengths that downstream takes for one side.
struct Lengths {
  struct Range {
    int min = 1, max = std::numeric_limits<int>::max(), step = 1;
  };
  std::vector<Range> ranges{Range{}};

  int min() const;
  int max() const;
  int fixed() const { return min() == max() ? min() : 0; }
  bool allows(int length) const { return nearest(length, 1) == length; }

  // A multiple of `multiple`, if the ranges hold one.
  int nearest(int length, int multiple) const;
};

struct Sizing {
  Size size;
  Fit fit = Fit::Stretch;  // Stretch for a computed size, whose shape is off by rounding alone
};

// A part of one side.
struct Extent {
  int start, length;
};

// For Fit::Cover: the middle `part` of a picture's side.
Extent middle(double part, int whole);
// For Fit::Pad: where `content` lies on a grid. Bars of less than two pixels together are left out.
Extent between_bars(double content, int whole, int grid = 1);

// The sides that the properties or the caps fix; 0 for one that is left open.
Size given_sides(const SizeRequest& request, const Lengths& widths, const Lengths& heights);

// Nothing if the request conflicts with the lengths.
std::optional<Sizing> choose_size(const SourceShape& source, const SizeRequest& request,
                                  const Lengths& widths = {}, const Lengths& heights = {});

// The size of a picture once it is turned.
Size turned_size(Size size, Orientation turn);

// What was settled with downstream. It also serves other crops, as long as they give the same size.
struct Fitting {
  SourceShape source;  // after the turn
  Orientation turn = Orientation::Upright;
  SizeRequest request;
  Lengths widths, heights;
  Size output, grid;  // bars align to the grid

  // Where a picture goes that has this size before the turn. Nothing if it asks for another output size.
  std::optional<Mapping> place(Size picture) const;
};

// `input` with the chroma siting that needs no shift of the chroma planes.
Colorimetry with_natural_siting(const Colorimetry& input, const Mapping& placement);

}  // namespace cudaimage
