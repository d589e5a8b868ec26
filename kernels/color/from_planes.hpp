// From a JPEG's planes to any output, with libjpeg-turbo's pixels: upsampling, colour, chroma reduction and
// turning.
#pragma once

#include "kernels/color/jfif.hpp"
#include "kernels/color/upsample.hpp"
#include "kernels/runtime/launch.hpp"

namespace cudaimage::color {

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
  int lag_x = 0, lag_y = 0;  // 1 along an odd side that is mirrored: there the first box is the half one
};

struct YuvConversion {
  RgbSource source;
  ColorTransform from_rgb;
  int component_count;
  ComponentConversion components[kMaxPlanes];
};

// Through a ProfileTable into planes of red, green and blue, or of grey.
struct SrgbConversion {
  RgbSource source;
  const int32_t* table;
  int grid_side;
  int plane_count;
  Target planes[3];
};

void launch_conversion(Stream& stream, const SrgbConversion& conversion);
void launch_conversion(Stream& stream, const RgbConversion& conversion);
void launch_conversion(Stream& stream, const YuvConversion& conversion);

// On this thread. The area's left edge is a multiple of kRunPixels, and each plane has its size.
void read_rgb_on_cpu(const RgbSource& source, const Rectangle& area, const std::array<Plane, 3>& planes);

void convert_on_cpu(const SrgbConversion& conversion);
void convert_on_cpu(const RgbConversion& conversion);
void convert_on_cpu(const YuvConversion& conversion);

}  // namespace cudaimage::color
