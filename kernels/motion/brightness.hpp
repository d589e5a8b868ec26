#pragma once

#include "kernels/runtime/stream.hpp"

namespace cudaimage::motion {

// Square cells that cover a picture. The last column and row also take what is left over.
struct Grid {
  int width = 0, height = 0;  // in pixels
  int side = 1, columns = 0, rows = 0;

  // Its cells are small enough for a part that has this share of the picture.
  static Grid fitting(int width, int height, double smallest_part);

  int count() const { return columns * rows; }
  CUDAIMAGE_HOST_DEVICE int left_of(int column) const { return column < columns ? column * side : width; }
  CUDAIMAGE_HOST_DEVICE int top_of(int row) const { return row < rows ? row * side : height; }
  bool operator==(const Grid&) const = default;
};

// Brightness runs from 0 for black to 255 of these for white, in every format and range.
inline constexpr int kBrightnessUnit = 256;

// Writes the mean brightness of each cell, row by row, into pinned memory. `image` has one of kFilterFormats.
void measure_brightness(const ImageView& image, const Grid& grid, uint16_t* means, Stream& stream);

// The same for a picture in host memory, at once.
void measure_brightness(const ImageView& image, const Grid& grid, uint16_t* means);

}  // namespace cudaimage::motion
