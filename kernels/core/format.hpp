#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace cudaimage {

// clang-format off
enum class Format {
  I420, YV12, NV12, NV21, NV16, NV24, Y42B, Y444, Y41B, YUY2, UYVY, YVYU,
  GRAY8, GRAY16_LE, F32LE,
  RGB, BGR, RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, xRGB, xBGR, RGBP, GBR,
};
// clang-format on

enum class ColorModel { Yuv, Rgb, Grey };

inline constexpr int kMaxPlanes = 3;
inline constexpr int kMaxComponents = 4;

struct ComponentInfo {
  int plane;
  int offset;            // bytes from the start of a row to its first sample
  int step;              // bytes between samples
  int shift_x, shift_y;  // log2 of the subsampling
};

struct FormatInfo {
  Format format;
  const char* name;  // as in GStreamer caps
  ColorModel model;
  int sample_bytes;
  int plane_count;
  int component_count;
  bool has_alpha;                                        // else a fourth component is the x of RGBx
  std::array<ComponentInfo, kMaxComponents> components;  // Y, U, V or R, G, B, A
};

const FormatInfo& format_info(Format format);
std::optional<Format> format_from_name(std::string_view name);

// What the median, the bilateral filter and the downscaler take.
inline constexpr std::array kFilterFormats = {
    Format::I420, Format::YV12,  Format::NV12, Format::NV21, Format::Y42B,      Format::Y444, Format::YUY2,
    Format::UYVY, Format::GRAY8, Format::RGB,  Format::BGR,  Format::RGBA,      Format::BGRA, Format::RGBx,
    Format::BGRx, Format::xRGB,  Format::xBGR, Format::RGBP, Format::GRAY16_LE, Format::ARGB, Format::ABGR,
    Format::GBR,  Format::NV16,  Format::NV24, Format::YVYU, Format::Y41B};

inline constexpr std::array kEncoderFormats = {
    Format::I420, Format::YV12,  Format::NV12, Format::NV21, Format::Y42B, Format::Y444, Format::YUY2,
    Format::UYVY, Format::GRAY8, Format::RGB,  Format::BGR,  Format::RGBA, Format::BGRA, Format::RGBx,
    Format::BGRx, Format::xRGB,  Format::xBGR, Format::RGBP, Format::YVYU, Format::Y41B};

// What the decoder and the colour converter write.
inline constexpr std::array kOutputFormats = {
    Format::I420, Format::NV12, Format::Y42B, Format::Y444, Format::RGB,  Format::BGR,  Format::RGBA,
    Format::BGRA, Format::RGBx, Format::BGRx, Format::xRGB, Format::xBGR, Format::RGBP, Format::GRAY8};

}  // namespace cudaimage
