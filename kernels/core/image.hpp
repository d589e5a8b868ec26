#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/core/colorimetry.hpp"
#include "kernels/core/format.hpp"
#include "kernels/core/math.hpp"

namespace cudaimage {

// One of Y, U, V, R, G, B or A, as a grey picture of its own size.
struct ComponentView {
  uint8_t* data;
  ptrdiff_t stride;
  int step;  // bytes between samples
  int width, height;

  CUDAIMAGE_HOST_DEVICE uint8_t* at(int x, int y) const { return data + y * stride + ptrdiff_t{x} * step; }
};

// A component that is addressed by the picture's pixels.
struct SubsampledView {
  ComponentView view;
  int shift_x, shift_y;
};

// The even and the odd rows of an interlaced frame, in every plane.
enum class Field { Top, Bottom };

// Pixels that someone else owns, in the memory of the backend that is given the view.
//
// Planes and strides are aligned to a sample and no more, though 16 bytes is the usual and fast case.
// An operation writes only the bytes of its rows. On the device it may read any aligned 16 bytes that
// hold one of them.
struct ImageView {
  Format format = Format::GRAY8;
  int width = 0, height = 0;
  std::array<Plane, kMaxPlanes> planes{};
  Colorimetry colorimetry{};
  // In 4:2:0, the bottom field of 4n+2 rows has no chroma row for its last line.
  int most_chroma_rows = std::numeric_limits<int>::max();

  const FormatInfo& info() const { return format_info(format); }
  ComponentView component(int index) const;
  SubsampledView subsampled_component(int index) const;
  size_t row_bytes(int plane) const;
  int rows(int plane) const;
  // The bytes of one plane, as a grey picture.
  ImageView plane_bytes(int plane) const;

  // A component's value in black. Alpha and padding give 0.
  int black(int component) const;

  // The corner lies on the chroma grid.
  ImageView crop(const Rectangle& area) const;

  // A bottom field without any chroma row shares the top field's, so write it first.
  ImageView field(Field which) const;
};

// Where the planes of a picture lie in one block of memory.
struct ImageLayout {
  Format format = Format::GRAY8;
  int width = 0, height = 0;
  std::array<size_t, kMaxPlanes> offsets{};
  std::array<ptrdiff_t, kMaxPlanes> strides{};
  size_t size = 0;
  bool spare_chroma_row = false;  // after each chroma plane: the row that the bottom field lacks

  // The default suits the kernels.
  static ImageLayout aligned(Format format, int width, int height, size_t row_alignment = 128);

  ImageView view(uint8_t* base, const Colorimetry& colorimetry = {}) const;
  bool operator==(const ImageLayout&) const = default;
};

// Copies between two pictures in host memory.
void copy_on_host(const ImageView& to, const ImageView& from);

// Zeroes the bytes between and after the rows, in host memory. The planes lie in their order.
void clear_padding(const ImageLayout& layout, uint8_t* base);

}  // namespace cudaimage
