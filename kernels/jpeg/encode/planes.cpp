#include "kernels/jpeg/encode/planes.hpp"

#include "kernels/color/jfif.hpp"
#include "kernels/color/to_planes_cell.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::jpeg::encoder {
namespace {

bool has_jfif_colors(const ImageView& image) {
  return image.colorimetry.full_range &&
         (image.info().model != ColorModel::Yuv || image.colorimetry.matrix == ColorMatrix::Bt601);
}

bool planes_will_do(const ImageView& image, const Frame& frame) {
  const FormatInfo& info = image.info();
  if (info.model == ColorModel::Rgb || !has_jfif_colors(image)) return false;
  if (frame.component_count == 1) return true;
  const ComponentInfo& chroma = info.components[1];
  return info.model == ColorModel::Yuv && 1 << chroma.shift_x == frame.luma_across &&
         1 << chroma.shift_y == frame.luma_down;
}

// Whole MCUs wide, since libjpeg's chroma beyond the right edge is not a copy of its last column.
void place_planes(Frame& frame, Buffer& scratch) {
  scratch.reserve(frame.sample_count());
  uint8_t* next = scratch.data();
  for (int index = 0; index < frame.component_count; ++index) {
    const int width = frame.mcus_across * frame.blocks_across_mcu(index) * kBlockSide;
    const int height = divide_up(frame.height, frame.luma_down) * frame.blocks_down_mcu(index);
    frame.planes[index] = {next, width, 1, width, height};
    next = frame.planes[index].at(0, height);
  }
}

Conversion plan_conversion(const ImageView& image, const Frame& frame) {
  const FormatInfo& info = image.info();
  Conversion conversion{{}, kRgbToJfif, frame};
  if (info.model != ColorModel::Rgb || !has_jfif_colors(image)) {
    conversion.transform = color_transform(info.model, image.colorimetry, ColorModel::Yuv, {});
  }
  for (int index = 0; index < 3; ++index) {
    conversion.sources[index] = image.subsampled_component(info.model == ColorModel::Grey ? 0 : index);
  }
  return conversion;
}

void convert_on_cpu(const Conversion& conversion) {
  constexpr int kLeastRows = 16;
  with_luma_factors(conversion.frame, [&]<int kAcross, int kDown>() {
    parallel_for(conversion.cells_down(), kLeastRows, [&](int begin, int end) {
      const Conversion local = conversion;  // stores cannot alias a copy, so it stays in registers
      for (int cell_y = begin; cell_y < end; ++cell_y) {
        for (int cell_x = 0; cell_x < local.cells_across(); ++cell_x) {
          convert_cell<kAcross, kDown>(local, cell_x, cell_y);
        }
      }
    });
  });
}

}  // namespace

Frame prepare_frame(const ImageView& image, const EncodeSettings& settings, Buffer& scratch, Stream& stream) {
  ImageView source = image;
  if (!settings.convert_color) source.colorimetry = {};
  const bool automatic = settings.subsampling == Subsampling::Auto;
  Frame frame = frame_geometry(image.width, image.height,
                               automatic ? natural_subsampling(image.format) : settings.subsampling);
  if (planes_will_do(source, frame)) {
    for (int index = 0; index < frame.component_count; ++index) frame.planes[index] = source.component(index);
    return frame;
  }
  place_planes(frame, scratch);
  const Conversion conversion = plan_conversion(source, frame);
  if (stream.on_gpu()) {
    convert_on_gpu(conversion, stream);
  } else {
    convert_on_cpu(conversion);
  }
  return frame;
}

}  // namespace cudaimage::jpeg::encoder
