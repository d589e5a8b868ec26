// Quarter turns and mirrorings.
#pragma once

#include "kernels/core/image.hpp"

namespace cudaimage {

class Stream;

// Every turn is these mirrorings of the source, and then perhaps a swap of its sides.
struct Turn {
  bool mirrors_columns = false, mirrors_rows = false, swaps_sides = false;

  // Chroma samples move as they are. No siting names the far edge, so the centre is the nearest one.
  Colorimetry of(Colorimetry colorimetry) const {
    colorimetry.chroma_left &= !mirrors_columns && !swaps_sides;
    colorimetry.chroma_top &= !mirrors_rows && !swaps_sides;
    return colorimetry;
  }

  // Upside down, an even number of interlaced rows begins with the other field.
  bool swaps_fields(int rows) const { return mirrors_rows && !swaps_sides && rows % 2 == 0; }

  bool operator==(const Turn&) const = default;
};

// `output` has the turned size, and the input's format or, for YUV whose sides swap, planar 4:4:4 of its
// depth. Swapped 4:2:2 and 4:1:1 chroma is repeated down the columns, and averaged along the rows.
void turn_picture(const ImageView& input, const ImageView& output, const Turn& turn, Stream& stream);

}  // namespace cudaimage
