// The way from a file's planes to the output: upsampling, colour, chroma reduction and turning.
#pragma once

#include "kernels/color/upsample.hpp"
#include "kernels/jpeg/decode/planes.hpp"
#include "kernels/jpeg/syntax/header.hpp"

namespace cudaimage::jpeg {

// A component of the output, addressed as the file stores the picture: a turned one has other steps.
struct Target {
  uint8_t* origin;
  ptrdiff_t step_x, step_y;
  int width, height;

  CUDAIMAGE_HOST_DEVICE uint8_t* at(int x, int y) const { return origin + x * step_x + y * step_y; }
};

// How the planes make red, green and blue.
struct RgbSource {
  ColorSpace color_space;
  Upsampler planes[kMaxComponents];
  ColorTransform to_rgb;  // of the first three planes
};

struct RgbConversion {
  RgbSource source;
  Target target;        // whole pixels; for RGBP the red plane
  int pixel_bytes;      // 1 for RGBP
  uint32_t byte_order;  // nibble n names what byte n of a pixel holds: 0 to 2 for R, G, B, 3 for 255
  Target green, blue;   // for RGBP
};

// One Y, U or V component of the output, as the mean over boxes of a picture.
struct ComponentConversion {
  enum class Input { Plane, Rgb, Neutral };

  Input input;
  Upsampler plane;
  int component;
  int width, height;  // of the picture that the boxes cover
  int box_width, box_height;
  Target target;
};

struct YuvConversion {
  RgbSource source;
  ColorTransform from_rgb;
  int component_count;
  ComponentConversion components[kMaxPlanes];
};

// Whether component `index` of the output is the file's plane as it is, so that it needs no conversion.
bool is_own_plane(const Header& header, const Frame& frame, const ImageView& output, Orientation turn,
                  int index);

RgbConversion plan_rgb_conversion(const Header& header, const Frame& frame, const Planes& planes,
                                  const ImageView& output, Orientation turn);

// For YUV and grey output. With `skip_own_planes`, those are left to the caller.
YuvConversion plan_yuv_conversion(const Header& header, const Frame& frame, const Planes& planes,
                                  const ImageView& output, Orientation turn, bool skip_own_planes);

}  // namespace cudaimage::jpeg
