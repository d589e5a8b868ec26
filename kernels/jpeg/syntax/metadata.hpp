#pragma once

#include <cstdint>
#include <vector>

namespace cudaimage::jpeg {

// What must be done to the stored pixels to show them upright. The values are EXIF's; turns are clockwise.
enum class Orientation {
  Upright = 1,
  MirrorHorizontally,
  Rotate180,
  MirrorVertically,
  Transpose,
  Rotate90,
  Transverse,
  Rotate270,
};

inline bool swaps_sides(Orientation orientation) { return orientation >= Orientation::Transpose; }

// What a file says besides its pixels, as far as it travels from the decoder to the encoder.
struct Metadata {
  Orientation orientation = Orientation::Upright;
  std::vector<uint8_t> icc_profile{};
  int pixel_aspect_width = 1, pixel_aspect_height = 1;

  bool operator==(const Metadata&) const = default;
};

}  // namespace cudaimage::jpeg
