#include "kernels/color/convert.hpp"

#include "kernels/color/conversion.hpp"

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
  if (from.sample_bytes == 2) job.wide_divisor = input.colorimetry.full_range ? 257 : 256;
  job.transform = color_transform(from.model, input.colorimetry, to.model, output.colorimetry);
  job.subsampled = to.components[1].shift_x > 0;
  job.full_size_targets = job.subsampled ? 1 : to.component_count;
  job.across = chroma_taps(job.sources[1].shift_x, to.components[1].shift_x, output.colorimetry.chroma_left);
  job.down = chroma_taps(job.sources[1].shift_y, to.components[1].shift_y, output.colorimetry.chroma_top);
  return job;
}

}  // namespace

void convert(const ImageView& input, const ImageView& output, Workspace& workspace) {
  const Conversion conversion = make_conversion(input, output);
  if (workspace.stream().on_gpu()) return convert_on_gpu(conversion, workspace.stream());
  convert_on_cpu(conversion);
}

}  // namespace cudaimage
