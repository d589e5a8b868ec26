#include "kernels/color/to_planes.hpp"

#include "kernels/color/jfif.hpp"
#include "kernels/color/to_planes_cell.hpp"

namespace cudaimage::color {

bool has_jfif_colors(const ImageView& image) {
  return image.colorimetry.full_range &&
         (image.info().model != ColorModel::Yuv || image.colorimetry.matrix == ColorMatrix::Bt601);
}

void convert_to_planes(const ImageView& image, const JfifPlanes& target, uint32_t background,
                       Stream& stream) {
  const FormatInfo& info = image.info();
  CellConversion conversion{{}, kRgbToJfif, image.width, image.height, target, {image, background}, {}};
  if (info.component_count == 4) conversion.alpha = image.component(3);
  if (info.model != ColorModel::Rgb || !has_jfif_colors(image)) {
    conversion.transform = color_transform(info.model, image.colorimetry, ColorModel::Yuv, {});
  }
  for (int index = 0; index < 3; ++index) {
    conversion.sources[index] = image.subsampled_component(info.model == ColorModel::Grey ? 0 : index);
  }
  if (stream.on_gpu()) return convert_on_gpu(conversion, stream);
  convert_on_cpu(conversion);
}

}  // namespace cudaimage::color
