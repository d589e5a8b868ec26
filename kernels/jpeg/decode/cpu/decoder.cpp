#include "kernels/jpeg/decode/cpu/decoder.hpp"

#include <cstring>

#include "kernels/jpeg/decode/conversion.hpp"
#include "kernels/jpeg/decode/libjpeg_planes.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::jpeg {
namespace {

void copy_plane(const ComponentView& to, const ComponentView& from) {
  for (int y = 0; y < to.height; ++y) std::memcpy(to.at(0, y), from.at(0, y), to.width);
}

void convert(const PlanarPicture& picture, const ImageView& output, Orientation turn) {
  if (output.info().model == ColorModel::Rgb)
    return convert_on_cpu(plan_rgb_conversion(picture, output, turn));
  for (int index = 0; index < picture.frame.component_count; ++index) {
    if (is_own_plane(picture, output, turn, index))
      copy_plane(output.component(index), picture.planes[index]);
  }
  convert_on_cpu(plan_yuv_conversion(picture, output, turn, true));
}

}  // namespace

void CpuDecoder::decode(const Header& header, ByteSpan file, const ImageView& output, Orientation turn) {
  layout_.read(file, FileLayout::Search::Here);
  const Planes planes = reserve_planes(planes_, layout_.frame);
  Findings warned, checked;
  parallel_for(2, 1, [&](int begin, int end) {
    if (begin == 0) warned = decode_with_libjpeg(layout_, planes);
    if (end == 2) checked = checker_.check(layout_, file);
  });
  findings_ = layout_.frame.sequential_huffman() ? checked : warned;
  const PlanarPicture picture{header.color_space, header.colorimetry, layout_.frame, planes};
  if (!header.to_srgb) return convert(picture, output, turn);
  const PlanarPicture srgb = reserve_srgb_planes(srgb_planes_, picture);
  convert_on_cpu(plan_srgb_conversion(picture, *header.to_srgb, header.to_srgb->words.data(), srgb));
  convert(srgb, output, turn);
}

}  // namespace cudaimage::jpeg
