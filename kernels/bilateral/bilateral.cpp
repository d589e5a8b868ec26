#include "kernels/bilateral/bilateral.hpp"

#include "kernels/bilateral/bilateral_job.hpp"
#include "kernels/color/convert.hpp"
#include "kernels/core/arguments.hpp"
#include "kernels/runtime/unfiltered.hpp"

namespace cudaimage {
namespace {

using namespace bilateral_detail;

template <int kChannels>
Job<kChannels> make_job(const ImageView& input, const ImageView& output, const BilateralSettings& settings) {
  const FormatInfo& info = input.info();
  Job<kChannels> job{};
  job.layer_count = info.model == ColorModel::Yuv && !settings.luma_only ? 3 : 1;
  for (int index = 0; index < job.layer_count * kChannels; ++index) {
    Layer<kChannels>& layer = job.layers[index / kChannels];
    layer.from[index % kChannels] = input.component(index);
    layer.to[index % kChannels] = output.component(index);
    layer.black = input.black(index);
  }
  if (info.component_count == 4) job.fourth = {input.component(3), output.component(3)};
  job.sixteen_bits = info.sample_bytes == 2;
  job.radius = settings.radius;
  job.border = settings.border;
  job.space_scale = whole_number_scale(settings.sigma_space);
  job.color_scale = whole_number_scale(settings.sigma_color * (1 << info.depth.shift));
  return job;
}

template <int kChannels>
void run(const Job<kChannels>& job, Stream& stream) {
  if (!stream.on_gpu()) return filter_on_cpu(job);
  if (job.radius <= kMaxStripRadius<kChannels>) return filter_in_strips(job, stream);
  filter_in_tiles(job, stream);
}

void filter_color(const ColorJob& job, Stream& stream) {
  if (stream.on_gpu() && job.sixteen_bits) return filter_deep_color(job, stream);
  run(job, stream);
}

void filter_grey(const GreyJob& job, Stream& stream) {
  if (!stream.on_gpu() && !job.sixteen_bits && job.radius <= kMaxTableRadius) return filter_with_tables(job);
  if (stream.on_gpu() && suits_table_strips(job, stream)) return filter_in_table_strips(job, stream);
  run(job, stream);
}

}  // namespace

void check_bilateral(const ImageView& input, const ImageView& output, const BilateralSettings& settings) {
  check_layout("input", input, kFilterFormats);
  check_output(output, input);
  check_range("the radius", settings.radius, 0, kMaxBilateralRadius);
  check_positive("sigma-space", settings.sigma_space);
  check_positive("sigma-color", settings.sigma_color);
}

void bilateral(const ImageView& input, const ImageView& output, const BilateralSettings& settings,
               Workspace& workspace) {
  check_bilateral(input, output, settings);

  Stream& stream = workspace.stream();
  if (settings.radius == 0) return stream.copy(output, input);
  if (input.info().model == ColorModel::Rgb)
    return filter_color(make_job<3>(input, output, settings), stream);
  const GreyJob job = make_job<1>(input, output, settings);
  copy_unfiltered_planes(output, input, job.layer_count, stream);
  filter_grey(job, stream);
  if (input.info().depth.shift > 0) settle_depth(output, stream);
}

}  // namespace cudaimage
