#include "kernels/core/format.hpp"

namespace cudaimage {
namespace {

constexpr FormatInfo planar_yuv(Format format, const char* name, int u, int v, int shift_x, int shift_y) {
  return {format,
          name,
          ColorModel::Yuv,
          1,
          3,
          3,
          false,
          {{{0, 0, 1, 0, 0}, {u, 0, 1, shift_x, shift_y}, {v, 0, 1, shift_x, shift_y}}}};
}

constexpr FormatInfo two_plane_yuv(Format format, const char* name, int u, int v, int shift_x, int shift_y) {
  return {format,
          name,
          ColorModel::Yuv,
          1,
          2,
          3,
          false,
          {{{0, 0, 1, 0, 0}, {1, u, 2, shift_x, shift_y}, {1, v, 2, shift_x, shift_y}}}};
}

constexpr FormatInfo packed_yuv(Format format, const char* name, int y, int u, int v) {
  return {format, name, ColorModel::Yuv, 1,
          1,      3,    false,           {{{0, y, 2, 0, 0}, {0, u, 4, 1, 0}, {0, v, 4, 1, 0}}}};
}

constexpr FormatInfo grey(Format format, const char* name, int bytes) {
  return {format, name, ColorModel::Grey, bytes, 1, 1, false, {{{0, 0, bytes, 0, 0}}}, {bytes == 2 ? 16 : 8}};
}

constexpr FormatInfo planar_rgb(Format format, const char* name, int red, int green, int blue) {
  return {format, name, ColorModel::Rgb, 1,
          3,      3,    false,           {{{red, 0, 1, 0, 0}, {green, 0, 1, 0, 0}, {blue, 0, 1, 0, 0}}}};
}

// The name spells the byte order.
constexpr FormatInfo packed_rgb(Format format, const char* name) {
  const std::string_view order = name;
  const int step = static_cast<int>(order.size());
  FormatInfo info{format, name, ColorModel::Rgb, 1, 1, step, order.find('A') != std::string_view::npos, {}};
  for (int offset = 0; offset < step; ++offset) {
    const size_t color = std::string_view("RGB").find(order[offset]);
    info.components[color == std::string_view::npos ? 3 : color] = {0, offset, step, 0, 0};
  }
  return info;
}

// With words in place of bytes.
constexpr FormatInfo deep(FormatInfo info, int bits, int shift = 0) {
  info.sample_bytes = 2;
  info.depth = {bits, shift};
  for (ComponentInfo& part : info.components) {
    part.offset *= 2;
    part.step *= 2;
  }
  return info;
}

constexpr FormatInfo deep_planar(Format format, const char* name, int shift_x, int shift_y,
                                 const Depth& depth) {
  return deep(planar_yuv(format, name, 1, 2, shift_x, shift_y), depth.bits, depth.shift);
}

constexpr FormatInfo renamed(FormatInfo info, const char* name) {
  info.name = name;
  return info;
}

// In the order of the enumeration.
constexpr std::array kFormats = {
    planar_yuv(Format::I420, "I420", 1, 2, 1, 1),
    planar_yuv(Format::YV12, "YV12", 2, 1, 1, 1),
    two_plane_yuv(Format::NV12, "NV12", 0, 1, 1, 1),
    two_plane_yuv(Format::NV21, "NV21", 1, 0, 1, 1),
    two_plane_yuv(Format::NV16, "NV16", 0, 1, 1, 0),
    two_plane_yuv(Format::NV24, "NV24", 0, 1, 0, 0),
    planar_yuv(Format::Y42B, "Y42B", 1, 2, 1, 0),
    planar_yuv(Format::Y444, "Y444", 1, 2, 0, 0),
    planar_yuv(Format::Y41B, "Y41B", 1, 2, 2, 0),
    packed_yuv(Format::YUY2, "YUY2", 0, 1, 3),
    packed_yuv(Format::UYVY, "UYVY", 1, 0, 2),
    packed_yuv(Format::YVYU, "YVYU", 0, 3, 1),
    grey(Format::GRAY8, "GRAY8", 1),
    grey(Format::GRAY16_LE, "GRAY16_LE", 2),
    grey(Format::F32LE, "F32LE", 4),
    packed_rgb(Format::RGB, "RGB"),
    packed_rgb(Format::BGR, "BGR"),
    packed_rgb(Format::RGBA, "RGBA"),
    packed_rgb(Format::BGRA, "BGRA"),
    packed_rgb(Format::ARGB, "ARGB"),
    packed_rgb(Format::ABGR, "ABGR"),
    packed_rgb(Format::RGBx, "RGBx"),
    packed_rgb(Format::BGRx, "BGRx"),
    packed_rgb(Format::xRGB, "xRGB"),
    packed_rgb(Format::xBGR, "xBGR"),
    planar_rgb(Format::RGBP, "RGBP", 0, 1, 2),
    planar_rgb(Format::GBR, "GBR", 2, 0, 1),
    deep(two_plane_yuv(Format::P010_10LE, "P010_10LE", 0, 1, 1, 1), 10, 6),
    deep(two_plane_yuv(Format::P016_LE, "P016_LE", 0, 1, 1, 1), 16),
    deep_planar(Format::I420_10LE, "I420_10LE", 1, 1, {10}),
    deep_planar(Format::I420_12LE, "I420_12LE", 1, 1, {12}),
    deep_planar(Format::I422_10LE, "I422_10LE", 1, 0, {10}),
    deep_planar(Format::I422_12LE, "I422_12LE", 1, 0, {12}),
    deep_planar(Format::Y444_10LE, "Y444_10LE", 0, 0, {10}),
    deep_planar(Format::Y444_12LE, "Y444_12LE", 0, 0, {12}),
    deep_planar(Format::Y444_16LE, "Y444_16LE", 0, 0, {16}),
    renamed(deep(packed_rgb(Format::RGBA64_LE, "RGBA"), 16), "RGBA64_LE"),
    deep_planar(Format::I420_10HI, "I420_10HI", 1, 1, {10, 6}),
    deep_planar(Format::I422_10HI, "I422_10HI", 1, 0, {10, 6}),
    deep_planar(Format::Y444_10HI, "Y444_10HI", 0, 0, {10, 6}),
    deep_planar(Format::I420_16LE, "I420_16LE", 1, 1, {16}),
    deep_planar(Format::I422_16LE, "I422_16LE", 1, 0, {16}),
};

}  // namespace

const FormatInfo& format_info(Format format) { return kFormats[static_cast<size_t>(format)]; }

Format planar_yuv_format(const Depth& depth, int shift_x, int shift_y) {
  return std::ranges::find_if(kFormats,
                              [&](const FormatInfo& info) {
                                const ComponentInfo& chroma = info.components[1];
                                return info.model == ColorModel::Yuv && info.plane_count == 3 &&
                                       info.depth == depth && chroma.shift_x == shift_x &&
                                       chroma.shift_y == shift_y;
                              })
      ->format;
}

std::optional<Format> format_from_name(std::string_view name) {
  for (const FormatInfo& info : kFormats) {
    if (name == info.name) return info.format;
  }
  return std::nullopt;
}

Format planar_twin(Format format) {
  const FormatInfo& info = format_info(format);
  if (info.model != ColorModel::Yuv) return info.model == ColorModel::Grey ? Format::GRAY8 : Format::RGBP;
  return planar_yuv_format({}, info.components[1].shift_x % 2, info.components[1].shift_y);
}

}  // namespace cudaimage
