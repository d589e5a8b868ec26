#pragma once

#include "kernels/core/colorimetry.hpp"

namespace cudaimage {

// Every turn is these mirrorings of the source, and then perhaps a swap of its sides.
struct Flips {
  bool mirrors_columns = false, mirrors_rows = false, swaps_sides = false;

  // The same mirrorings, by the sides of the turned picture.
  bool mirrors_turned_columns() const { return swaps_sides ? mirrors_rows : mirrors_columns; }
  bool mirrors_turned_rows() const { return swaps_sides ? mirrors_columns : mirrors_rows; }

  // Chroma samples move as they are. No siting names the far edge, so the centre is the nearest one.
  Colorimetry of(Colorimetry colorimetry) const {
    colorimetry.chroma_left &= !mirrors_columns && !swaps_sides;
    colorimetry.chroma_top &= !mirrors_rows && !swaps_sides;
    return colorimetry;
  }

  // Upside down, an even number of interlaced rows begins with the other field.
  bool swaps_fields(int rows) const { return mirrors_rows && !swaps_sides && rows % 2 == 0; }

  bool operator==(const Flips&) const = default;
};

inline bool swaps_sides(Orientation orientation) { return orientation >= Orientation::Transpose; }

inline Flips flips_of(Orientation turn) {
  using enum Orientation;
  const bool mirrors_both = turn == Rotate180 || turn == Transverse;
  return {mirrors_both || turn == MirrorHorizontally || turn == Rotate270,
          mirrors_both || turn == MirrorVertically || turn == Rotate90, swaps_sides(turn)};
}

inline Orientation inverse(Orientation turn) {
  using enum Orientation;
  return turn == Rotate90 ? Rotate270 : (turn == Rotate270 ? Rotate90 : turn);
}

}  // namespace cudaimage
