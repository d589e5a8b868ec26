#pragma once

#include "cudaimage/options.hpp"
#include "kernels/bilateral/bilateral.hpp"

namespace cudaimage {

inline constexpr std::array kMapFormats = {Format::GRAY8, Format::GRAY16_LE, Format::F32LE};

inline constexpr std::array kGuideFormats = {Format::RGB,  Format::BGR,  Format::RGBA, Format::BGRA,
                                             Format::RGBx, Format::BGRx, Format::xRGB, Format::xBGR,
                                             Format::RGBP, Format::GRAY8};

// Smooths `map` along the edges of `guide`, over a square window. Holes and taps outside the picture have no
// weight, and a sample whose window has none keeps its bits.
//
// The pictures have one size, `output` has the format of `map`, and it overlaps neither input. Throws
// std::invalid_argument for other pictures, and for settings out of range.
void joint_bilateral(const ImageView& map, const ImageView& guide, const ImageView& output,
                     const JointBilateralOptions& settings, Workspace& workspace);

}  // namespace cudaimage
