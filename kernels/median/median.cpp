#include "kernels/median/median.hpp"

#include <algorithm>

#include "kernels/core/arguments.hpp"
#include "kernels/median/replace.hpp"
#include "kernels/runtime/unfiltered.hpp"

namespace cudaimage {
namespace {

MedianJob make_job(const ImageView& input, const ImageView& output, const MedianSettings& settings) {
  const FormatInfo& info = input.info();
  const int count = settings.luma_only && info.model == ColorModel::Yuv ? 1 : info.component_count;
  MedianJob job{{}, count, info.sample_bytes, settings.radius_x, settings.radius_y, settings.border};
  for (int index = 0; index < count; ++index) {
    job.channels[index] = {input.component(index), output.component(index), input.black(index)};
  }
  return job;
}

void find_all_medians(const MedianJob& job, const ImageView& input, const ImageView& output,
                      Workspace& workspace) {
  Stream& stream = workspace.stream();
  if (!stream.on_gpu()) {
    median_on_cpu(job);
  } else if (suits_3x3_kernel(job, input, output)) {
    launch_3x3_median(job, input, output, stream);
  } else if (std::max(job.radius_x, job.radius_y) <= kMaxCudaNetworkRadius) {
    launch_network_median(job, stream);
  } else if (job.sample_bytes == 1) {
    launch_histogram_median(job, stream);
  } else {
    for (int index = 0; index < job.channel_count; ++index) {
      MedianJob alone = job;
      alone.channels[0] = job.channels[index];
      launch_rank_median(alone, workspace);
    }
  }
}

}  // namespace

void median(const ImageView& input, const ImageView& output, const MedianSettings& settings,
            Workspace& workspace) {
  check_layout("input", input, kFilterFormats);
  check_output(output, input);
  for (const int radius : {settings.radius_x, settings.radius_y})
    check_range("the radius", radius, 0, kMaxMedianRadius);
  check_range("the threshold", settings.threshold, 0, kMaxMedianThreshold);
  Stream& stream = workspace.stream();
  if (settings.radius_x == 0 && settings.radius_y == 0) return stream.copy(output, input);

  const MedianJob job = make_job(input, output, settings);
  copy_unfiltered_planes(output, input, job.channel_count, stream);
  const bool for_few = settings.replace == Replace::Specks &&
                       std::max(job.radius_x, job.radius_y) <= ReplaceJob::kMostFoundRadius;
  if (!for_few) find_all_medians(job, input, output, workspace);
  if (settings.replace == Replace::All) return;
  const ReplaceJob replacing{job, settings.replace, settings.threshold << input.info().depth.shift, for_few};
  if (stream.on_gpu()) return launch_replace(replacing, stream);
  replace_on_cpu(replacing);
}

}  // namespace cudaimage
