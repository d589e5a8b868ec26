#include "kernels/median/median.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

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

ImageView plane_as_grey(const ImageView& image, int plane) {
  return {Format::GRAY8, static_cast<int>(image.row_bytes(plane)), image.rows(plane), {image.planes[plane]}};
}

}  // namespace

bool covers_plane(const MedianJob& job, const ImageView& image, int plane) {
  size_t bytes = 0;
  for (int index = 0; index < job.channel_count; ++index) {
    if (image.info().components[index].plane != plane) continue;
    bytes += size_t(job.channels[index].input.width) * job.sample_bytes;
  }
  return bytes == image.row_bytes(plane);
}

void median(const ImageView& input, const ImageView& output, const MedianSettings& settings,
            Workspace& workspace) {
  check_arguments(input, output, settings);
  Stream& stream = workspace.stream();
  if (settings.radius_x == 0 && settings.radius_y == 0) return stream.copy(output, input);

  const MedianJob job = make_job(input, output, settings);
  for (int plane = 0; plane < input.info().plane_count; ++plane) {
    if (!covers_plane(job, input, plane))
      stream.copy(plane_as_grey(output, plane), plane_as_grey(input, plane));
  }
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
