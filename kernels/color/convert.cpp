#include "kernels/color/convert.hpp"

#include "kernels/color/deep_conversion.hpp"
#include "kernels/color/each_pixel.hpp"

namespace cudaimage {
namespace {

using namespace color;

// Chroma that the source has subsampled already keeps its place and is not blurred.
ChromaTaps chroma_taps(int source_shift, int target_shift, bool cosited) {
  if (target_shift == 0) return {0, {0, 4, 0}};
  return cosited && source_shift == 0 ? ChromaTaps{1, {1, 2, 1}} : ChromaTaps{1, {0, 2, 2}};
}

Conversion make_conversion(const ImageView& input, const ImageView& output) {
  const FormatInfo& from = input.info();
  const FormatInfo& to = output.info();
  Conversion job{};
  job.width = output.width;
  job.height = output.height;
  for (int index = 0; index < kMaxComponents; ++index) {
    const int source = index < from.component_count ? index : 0;
    job.sources[index] = input.subsampled_component(source);
    if (index < to.component_count) job.targets[index] = output.component(index);
  }
  job.keeps_alpha = from.has_alpha && to.has_alpha;
  job.subsampled = to.components[1].shift_x > 0;
  job.full_size_targets = job.subsampled ? 1 : to.component_count;
  job.across = chroma_taps(job.sources[1].shift_x, to.components[1].shift_x, output.colorimetry.chroma_left);
  job.down = chroma_taps(job.sources[1].shift_y, to.components[1].shift_y, output.colorimetry.chroma_top);
  return job;
}

DeepConversion deepened(const Conversion& job, const ImageView& input, const ImageView& output) {
  const FormatInfo &from = input.info(), &to = output.info();
  DeepConversion deep{job.width,          job.height,      from.depth, to.depth,   {},       {},
                      to.component_count, job.keeps_alpha, {},         job.across, job.down, job.backdrop};
  std::ranges::copy(job.sources, deep.sources);
  for (int index = 0; index < to.component_count; ++index)
    deep.targets[index] = output.subsampled_component(index);
  // Grey from YUV is its luma, whatever the matrices.
  const bool takes_luma = from.model == ColorModel::Yuv && to.model == ColorModel::Grey;
  const AffineMap map =
      color_map({takes_luma ? ColorModel::Grey : from.model, input.colorimetry, from.depth.bits},
                {to.model, output.colorimetry, to.depth.bits});
  for (int row = 0; row < kColors; ++row) std::ranges::copy(map[row], deep.rows[row]);
  return deep;
}

}  // namespace

void settle_depth(const ImageView& image, Stream& stream) {
  const FormatInfo& info = image.info();
  if (!info.depth.is_deep() || info.depth.bits == 16) return;
  for (int plane = 0; plane < info.plane_count; ++plane) {
    run_pixel_job(DepthSettling{image.planes[plane], static_cast<int>(image.row_bytes(plane) / 2),
                                image.rows(plane), info.depth},
                  stream);
  }
}

void convert(const ImageView& input, const ImageView& output, std::optional<uint32_t> background,
             Workspace& workspace) {
  Conversion conversion = make_conversion(input, output);
  if (!conversion.keeps_alpha) conversion.backdrop = {input, background};
  if (input.info().depth.is_deep() || output.info().depth.is_deep()) {
    const DeepConversion deep = deepened(conversion, input, output);
    return workspace.stream().on_gpu() ? launch_pixel_job(workspace.stream(), deep) : convert_on_cpu(deep);
  }
  conversion.transform =
      color_transform(input.info().model, input.colorimetry, output.info().model, output.colorimetry);
  if (workspace.stream().on_gpu()) return convert_on_gpu(conversion, workspace.stream());
  convert_on_cpu(conversion);
}

}  // namespace cudaimage
