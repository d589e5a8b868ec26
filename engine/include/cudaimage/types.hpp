// How pictures are described.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#define CUDAIMAGE_API __attribute__((visibility("default")))

namespace cudaimage {

// The names and the layouts are GStreamer's.
// clang-format off
enum class Format {
  I420, YV12, NV12, NV21, NV16, NV24, Y42B, Y444, Y41B, YUY2, UYVY, YVYU,
  GRAY8, GRAY16_LE, F32LE,
  RGB, BGR, RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, xRGB, xBGR, RGBP, GBR,
  P010_10LE, P016_LE, I420_10LE, I420_12LE, I422_10LE, I422_12LE, Y444_10LE, Y444_12LE, Y444_16LE, RGBA64_LE,
  // Not for callers. They hold the samples of P010 and P016 between scaling and conversion.
  I420_10HI, I422_10HI, Y444_10HI, I420_16LE, I422_16LE,
};
// clang-format on

enum class ColorMatrix { Bt601, Bt709, Bt2020, Smpte240m, Fcc };

// The default is JFIF's.
struct Colorimetry {
  ColorMatrix matrix = ColorMatrix::Bt601;  // read for YUV only
  bool full_range = true;
  bool chroma_left = false;  // chroma sits on its first luma column, not between the columns
  bool chroma_top = false;   // likewise for rows

  bool operator==(const Colorimetry&) const = default;
};

inline constexpr int kMaxPlanes = 3;

struct Plane {
  uint8_t* data = nullptr;
  ptrdiff_t stride = 0;  // in bytes
};

struct Rectangle {
  int x = 0, y = 0, width = 0, height = 0;

  bool operator==(const Rectangle&) const = default;
};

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

// What lies outside a picture. Reflect is OpenCV's reflect-101, and Zero is black.
enum class Border { Replicate, Reflect, Zero };

// Area is the exact mean, halves rounded up, but in a tensor Pillow's BOX. At 8 bits the three filters give
// Pillow's pixels; at 16 bits they neither round nor clip between the two directions.
enum class ScaleMethod { Area, Bilinear, Bicubic, Lanczos, Nearest };

// What happens to a picture of another shape: it gets bars, is distorted, is cut, or takes the largest size
// inside without being enlarged.
enum class Fit { Pad, Stretch, Cover, Contain };

// A colour is 0xAARRGGBB in full range.
inline constexpr uint32_t kOpaqueBlack = 0xff000000, kOpaqueWhite = 0xffffffff;

inline constexpr uint64_t kDefaultMaxPixels = uint64_t{1} << 28;

// CUDA cannot be used. what() says what is missing.
class CUDAIMAGE_API NoDevice : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A file that gives no picture. what() names the cause.
class CUDAIMAGE_API UnusableFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace cudaimage
