#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "cudaimage/types.hpp"
#include "kernels/core/math.hpp"

namespace cudaimage {

enum class ColorModel { Yuv, Rgb, Grey };

inline constexpr int kMaxComponents = 4;

struct ComponentInfo {
  int plane;
  int offset;            // bytes from the start of a row to its first sample
  int step;              // bytes between samples
  int shift_x, shift_y;  // log2 of the subsampling
};

// How the value of a sample lies in its byte or its little-endian word.
struct Depth {
  int bits = 8;
  int shift = 0;  // unused bits below it

  CUDAIMAGE_HOST_DEVICE bool is_deep() const { return bits > 8; }
  CUDAIMAGE_HOST_DEVICE int white() const { return (1 << bits) - 1; }
  CUDAIMAGE_HOST_DEVICE int load(const uint8_t* at) const {
    return is_deep() ? *reinterpret_cast<const uint16_t*>(at) >> shift : *at;
  }
  CUDAIMAGE_HOST_DEVICE void store(uint8_t* at, int value) const {
    if (is_deep()) *reinterpret_cast<uint16_t*>(at) = static_cast<uint16_t>(value << shift);
    if (!is_deep()) *at = static_cast<uint8_t>(value);
  }

  bool operator==(const Depth&) const = default;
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
  Depth depth{};
};

const FormatInfo& format_info(Format format);
std::optional<Format> format_from_name(std::string_view name);

// The planar YUV format with this depth and chroma: 4:2:0, 4:2:2 or 4:4:4.
Format planar_yuv_format(const Depth& depth, int shift_x, int shift_y);

// The 8-bit format with a plane for each component, and this one's model and chroma. 4:1:1 gives 4:4:4.
Format planar_twin(Format format);

template <size_t kFirst, size_t kSecond>
constexpr auto joined(const std::array<Format, kFirst>& first, const std::array<Format, kSecond>& second) {
  std::array<Format, kFirst + kSecond> both{};
  std::ranges::copy(second, std::ranges::copy(first, both.begin()).out);
  return both;
}

inline constexpr std::array kDeepColorFormats = {
    Format::P010_10LE, Format::P016_LE,   Format::I420_10LE, Format::I420_12LE, Format::I422_10LE,
    Format::I422_12LE, Format::Y444_10LE, Format::Y444_12LE, Format::Y444_16LE, Format::RGBA64_LE};
inline constexpr std::array kDeepFormats = joined(kDeepColorFormats, std::array{Format::GRAY16_LE});

// What the median, the bilateral filter and the downscaler take.
inline constexpr std::array kFilterFormats = joined(
    std::array{Format::I420,      Format::YV12, Format::NV12,  Format::NV21, Format::Y42B, Format::Y444,
               Format::YUY2,      Format::UYVY, Format::GRAY8, Format::RGB,  Format::BGR,  Format::RGBA,
               Format::BGRA,      Format::RGBx, Format::BGRx,  Format::xRGB, Format::xBGR, Format::RGBP,
               Format::GRAY16_LE, Format::ARGB, Format::ABGR,  Format::GBR,  Format::NV16, Format::NV24,
               Format::YVYU,      Format::Y41B},
    kDeepColorFormats);

inline constexpr std::array kEncoderFormats =
    joined(std::array{Format::I420, Format::YV12, Format::NV12, Format::NV21,  Format::Y42B,
                      Format::Y444, Format::YUY2, Format::UYVY, Format::GRAY8, Format::RGB,
                      Format::BGR,  Format::RGBA, Format::BGRA, Format::RGBx,  Format::BGRx,
                      Format::xRGB, Format::xBGR, Format::RGBP, Format::YVYU,  Format::Y41B},
           kDeepFormats);

// What the decoder writes for any file.
inline constexpr std::array kOutputFormats = {
    Format::I420, Format::NV12, Format::Y42B, Format::Y444, Format::RGB,  Format::BGR,  Format::RGBA,
    Format::BGRA, Format::RGBx, Format::BGRx, Format::xRGB, Format::xBGR, Format::RGBP, Format::GRAY8};

// And for one of more than 8 bits.
inline constexpr std::array kDecoderFormats =
    joined(kOutputFormats, std::array{Format::GRAY16_LE, Format::I420_12LE, Format::I422_12LE,
                                      Format::Y444_12LE, Format::RGBA64_LE});

inline constexpr std::array kConverterFormats = joined(kOutputFormats, kDeepFormats);

}  // namespace cudaimage
