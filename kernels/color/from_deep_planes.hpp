// What from_planes.hpp does, for planes of 16-bit words: those of 12-bit and of lossless files.
#pragma once

#include "kernels/color/from_planes.hpp"

namespace cudaimage::color {

struct FromDeepPlanes {
  int width, height;  // as the file stores the picture
  RgbSource source;
  ColorTransform from_rgb;
  int plane_count, precision;
  int point_transforms[kMaxComponents];  // the low bits that a lossless scan has left out

  // Either `components` are written, or else `channels`: red, green, blue and perhaps alpha.
  int component_count, channel_count;
  ComponentConversion components[kMaxComponents];
  Target channels[kMaxComponents];
  Depth depth;  // of the output
  int shift;    // from the file's precision to that depth; to the right if it is negative

  CUDAIMAGE_HOST_DEVICE void convert_pixel(int x, int y) const {
    if (channel_count > 0) {
      const Triple rgb = read_rgb(x, y);
      CUDAIMAGE_UNROLL
      for (int index = 0; index < 3; ++index) store(channels[index], x, y, rgb.values[index]);
      if (channel_count == 3) return;
      const bool has_fourth = source.color_space == ColorSpace::Unknown && plane_count == 4;
      if (has_fourth) return store(channels[3], x, y, upsampled(source.planes[3], 3, x, y));
      return depth.store(channels[3].at(x, y), depth.white());
    }
    for (int index = 0; index < component_count; ++index) {
      const ComponentConversion& part = components[index];
      if (x < part.target.width && y < part.target.height) store(part.target, x, y, box_mean(part, x, y));
    }
  }

 private:
  struct Triple {
    int values[3];
  };

  CUDAIMAGE_HOST_DEVICE int white() const { return (1 << precision) - 1; }
  CUDAIMAGE_HOST_DEVICE int neutral() const { return 1 << (precision - 1); }

  CUDAIMAGE_HOST_DEVICE void store(const Target& target, int x, int y, int sample) const {
    depth.store(target.at(x, y), (shift >= 0 ? sample << shift : sample >> -shift) & depth.white());
  }

  // Upsampler::run, for one pixel.
  CUDAIMAGE_HOST_DEVICE int upsampled(const Upsampler& grown, int index, int x, int y) const {
    using Method = Upsampler::Method;
    const ComponentView& plane = grown.plane;
    const auto at = [&](int column, int row) -> int {
      const uint8_t* word = plane.at(clamp(column, 0, plane.width - 1), clamp(row, 0, plane.height - 1));
      return static_cast<uint16_t>(*reinterpret_cast<const uint16_t*>(word) << point_transforms[index]);
    };
    const auto farther = [](int position) { return position / 2 + (position % 2 ? 1 : -1); };
    const auto down = [&](int column) { return 3 * at(column, y / 2) + at(column, farther(y)); };
    if (grown.method == Method::None) return at(x, y);
    if (grown.method == Method::TriangleAcross)
      return (3 * at(x / 2, y) + at(farther(x), y) + 1 + x % 2) >> 2;
    if (grown.method == Method::TriangleDown) return (down(x) + 1 + y % 2) >> 2;
    if (grown.method == Method::TriangleBoth) return (3 * down(x / 2) + down(farther(x)) + 8 - x % 2) >> 4;
    return at(x * grown.from_x / grown.to_x, y * grown.from_y / grown.to_y);
  }

  // The transform is for 8 bits, so its offset grows with the samples.
  CUDAIMAGE_HOST_DEVICE int transformed(const ColorTransform& transform, int component,
                                        const Triple& from) const {
    constexpr int64_t kHalf = 1 << 15;
    const int32_t* row = transform.rows[component];
    int64_t sum = ((row[3] - kHalf) * (1 << precision) >> 8) + kHalf;
    CUDAIMAGE_UNROLL
    for (int index = 0; index < 3; ++index) sum += int64_t{row[index]} * from.values[index];
    return clamp(static_cast<int>(sum >> 16), 0, white());
  }

  CUDAIMAGE_HOST_DEVICE Triple read_rgb(int x, int y) const {
    const ColorSpace space = source.color_space;
    Triple color{};
    CUDAIMAGE_UNROLL
    for (int index = 0; index < 3; ++index) {
      const int absent = space == ColorSpace::Grey ? neutral() : 0;
      color.values[index] = index < plane_count ? upsampled(source.planes[index], index, x, y) : absent;
    }
    if (has_luma(space) || space == ColorSpace::Ycck) {
      color = {{transformed(source.to_rgb, 0, color), transformed(source.to_rgb, 1, color),
                transformed(source.to_rgb, 2, color)}};
    }
    if (!has_inks(space)) return color;
    const unsigned black = upsampled(source.planes[3], 3, x, y);
    CUDAIMAGE_UNROLL
    for (int& value : color.values) {
      const unsigned left = space == ColorSpace::Ycck ? white() - value : value;
      value = static_cast<int>((left * black + white() / 2) / white());
    }
    return color;
  }

  CUDAIMAGE_HOST_DEVICE int box_mean(const ComponentConversion& part, int x, int y) const {
    using Input = ComponentConversion::Input;
    if (part.input == Input::Neutral) return neutral();
    const int count = part.box_width * part.box_height;
    int sum = count / 2;
    for (int index = 0; index < count; ++index) {
      const int column =
          clamp(x * part.box_width + (index & (part.box_width - 1)) - part.lag_x, 0, part.width - 1);
      const int row =
          clamp(y * part.box_height + (index >> part.box_width / 2) - part.lag_y, 0, part.height - 1);
      sum += part.input == Input::Plane ? upsampled(part.plane, part.component, column, row)
                                        : transformed(from_rgb, part.component, read_rgb(column, row));
    }
    return sum >> count / 2;
  }
};

}  // namespace cudaimage::color
