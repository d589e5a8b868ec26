// Plans the way from a file's planes to the output.
#pragma once

#include "kernels/color/from_planes.hpp"
#include "kernels/jpeg/decode/planes.hpp"
#include "kernels/jpeg/syntax/header.hpp"

namespace cudaimage::jpeg {

// Whether component `index` of the output is the file's plane as it is, so that it needs no conversion.
bool is_own_plane(const Header& header, const Frame& frame, const ImageView& output, Orientation turn,
                  int index);

color::RgbConversion plan_rgb_conversion(const Header& header, const Frame& frame, const Planes& planes,
                                         const ImageView& output, Orientation turn);

// For YUV and grey output. With `skip_own_planes`, those are left to the caller.
color::YuvConversion plan_yuv_conversion(const Header& header, const Frame& frame, const Planes& planes,
                                         const ImageView& output, Orientation turn, bool skip_own_planes);

}  // namespace cudaimage::jpeg
