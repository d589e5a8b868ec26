// Plans the way from a file's planes to the output.
#pragma once

#include "kernels/color/from_deep_planes.hpp"
#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/decode/planes.hpp"
#include "kernels/jpeg/syntax/header.hpp"

namespace cudaimage::jpeg {

// Planes, and how they make a picture.
struct PlanarPicture {
  ColorSpace color_space;
  Colorimetry colorimetry;
  Frame frame;
  Planes planes;
  int left = 0, top = 0;  // in the file's picture, if the frame is only a part of that
};

color::RgbSource rgb_source(const PlanarPicture& picture);

// Whether component `index` of the output is that plane as it is, so that it needs no conversion.
bool is_own_plane(const PlanarPicture& picture, const ImageView& output, Orientation turn, int index);

// The full-size planes in `buffer` that a picture has after its profile.
PlanarPicture reserve_srgb_planes(Scratch& buffer, const PlanarPicture& picture);

// `words` are the table's, where the backend can read them.
color::SrgbConversion plan_srgb_conversion(const PlanarPicture& picture, const color::ProfileTable& table,
                                           const int32_t* words, const PlanarPicture& result);

color::RgbConversion plan_rgb_conversion(const PlanarPicture& picture, const ImageView& output,
                                         Orientation turn);

// For YUV and grey output. The components that are the file's own planes are left to the caller.
color::YuvConversion plan_yuv_conversion(const PlanarPicture& picture, const ImageView& output,
                                         Orientation turn);

// For a frame with deep planes, whose scans `layout` lists.
color::FromDeepPlanes plan_deep_conversion(const PlanarPicture& picture, const FileLayout& layout,
                                           const ImageView& output, Orientation turn, bool scale_samples);

// The top 8 bits of such planes, for a profile. `result` gets its place in `buffer`.
color::FromDeepPlanes plan_narrowing(const PlanarPicture& picture, const FileLayout& layout, Scratch& buffer,
                                     PlanarPicture& result);

}  // namespace cudaimage::jpeg
