#include "kernels/median/median.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "kernels/core/unfiltered.hpp"
#include "kernels/median/job.hpp"

namespace cudaimage {
namespace {

void check_arguments(const ImageView& input, const ImageView& output, const MedianSettings& settings) {
  if (std::ranges::find(kFilterFormats, input.format) == kFilterFormats.end()) {
    throw std::invalid_argument(std::string("the median does not take ") + input.info().name);
  }
  if (input.format != output.format || input.width != output.width || input.height != output.height) {
    throw std::invalid_argument("the median's input and output differ in format or size");
  }
  for (const int radius : {settings.radius_x, settings.radius_y}) {
    if (radius < 0 || radius > kMaxMedianRadius) {
      throw std::invalid_argument("the median's radius is " + std::to_string(radius) + ", outside 0 to " +
                                  std::to_string(kMaxMedianRadius));
    }
  }
}

MedianJob make_job(const ImageView& input, const ImageView& output, const MedianSettings& settings) {
  const FormatInfo& info = input.info();
  const int count = settings.luma_only && info.model == ColorModel::Yuv ? 1 : info.component_count;
  MedianJob job{{}, count, info.sample_bytes, settings.radius_x, settings.radius_y, settings.border};
  for (int index = 0; index < count; ++index) {
    job.channels[index] = {input.component(index), output.component(index), input.black(index)};
  }
  return job;
}

}  // namespace

void median(const ImageView& input, const ImageView& output, const MedianSettings& settings,
            Workspace& workspace) {
  check_arguments(input, output, settings);
  Stream& stream = workspace.stream();
  if (settings.radius_x == 0 && settings.radius_y == 0) return stream.copy(output, input);

  const MedianJob job = make_job(input, output, settings);
  copy_unfiltered_planes(output, input, job.channel_count, stream);
  if (!stream.on_gpu()) {
    median_on_cpu(job);
  } else if (suits_3x3_kernel(job, input, output)) {
    launch_3x3_median(job, input, output, stream);
  } else if (std::max(job.radius_x, job.radius_y) <= kMaxCudaNetworkRadius) {
    launch_network_median(job, stream);
  } else if (job.sample_bytes == 1) {
    launch_histogram_median(job, stream);
  } else {
    launch_rank_median(job, workspace);
  }
}

}  // namespace cudaimage
