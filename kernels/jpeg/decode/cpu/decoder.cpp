#include "kernels/jpeg/decode/cpu/decoder.hpp"

#include <cstring>

#include "kernels/color/each_pixel.hpp"
#include "kernels/jpeg/decode/conversion.hpp"
#include "kernels/jpeg/decode/cpu/processes.hpp"
#include "kernels/jpeg/decode/libjpeg_planes.hpp"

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

Findings decode_planes_on_cpu(const CpuJob& job, ScanWalker& walker, MemoryPool& pool) {
  const Frame& frame = job.layout.frame;
  if (frame.arithmetic) return decode_with_libjpeg(job.layout, job.planes);
  if (frame.progressive) return decode_progressive(job, pool);
  return frame.lossless ? decode_lossless(job, walker) : decode_sequential(job, walker);
}

void CpuDecoder::decode(const Header& header, ByteSpan file, const ImageView& output,
                        const DecodeOptions& options) {
  layout_.read(file, FileLayout::Search::Here);
  PlanarPicture picture{header.color_space, header.colorimetry, layout_.frame,
                        reserve_planes(planes_, layout_.frame)};
  findings_ = decode_planes_on_cpu({layout_, file, picture.planes}, walker_, pool_);
  const Orientation turn = options.turn;
  if (header.has_deep_planes) {
    if (!header.to_srgb)
      return color::run_pixel_job_on_cpu(
          plan_deep_conversion(picture, layout_, output, turn, options.scale_samples));
    color::run_pixel_job_on_cpu(plan_narrowing(PlanarPicture(picture), layout_, narrowed_planes_, picture));
  }
  if (!header.to_srgb) return convert(picture, output, turn);
  const PlanarPicture srgb = reserve_srgb_planes(srgb_planes_, picture);
  convert_on_cpu(plan_srgb_conversion(picture, *header.to_srgb, header.to_srgb->words.data(), srgb));
  convert(srgb, output, turn);
}

}  // namespace cudaimage::jpeg
