#include "kernels/jpeg/encode/planes.hpp"

#include "kernels/color/to_planes.hpp"

namespace cudaimage::jpeg::encoder {
namespace {

bool planes_will_do(const ImageView& image, const Frame& frame) {
  const FormatInfo& info = image.info();
  if (info.model == ColorModel::Rgb || !color::has_jfif_colors(image)) return false;
  if (frame.component_count == 1) return true;
  const ComponentInfo& chroma = info.components[1];
  return info.model == ColorModel::Yuv && 1 << chroma.shift_x == frame.luma_across &&
         1 << chroma.shift_y == frame.luma_down;
}

// Whole MCUs wide, since libjpeg's chroma beyond the right edge is not a copy of its last column.
void place_planes(Frame& frame, Scratch& scratch) {
  scratch.reserve(frame.sample_count());
  uint8_t* next = scratch.data();
  for (int index = 0; index < frame.component_count; ++index) {
    const int width = frame.mcus_across * frame.blocks_across_mcu(index) * kBlockSide;
    const int height = divide_up(frame.height, frame.luma_down) * frame.blocks_down_mcu(index);
    frame.planes[index] = {next, width, 1, width, height};
    next = frame.planes[index].at(0, height);
  }
}

}  // namespace

void fill_planes(Frame& frame, const ImageView& image, uint32_t background, Scratch& scratch,
                 Stream& stream) {
  if (planes_will_do(image, frame)) {
    for (int index = 0; index < frame.component_count; ++index) frame.planes[index] = image.component(index);
    return;
  }
  place_planes(frame, scratch);
  color::convert_to_planes(image,
                           {frame.component_count,
                            frame.luma_across,
                            frame.luma_down,
                            {frame.planes[0], frame.planes[1], frame.planes[2]}},
                           background, stream);
}

}  // namespace cudaimage::jpeg::encoder
