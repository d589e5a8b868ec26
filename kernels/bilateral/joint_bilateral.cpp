#include "kernels/bilateral/joint_bilateral.hpp"

#include "kernels/bilateral/arguments.hpp"
#include "kernels/bilateral/joint_job.hpp"

namespace cudaimage {
namespace {

using namespace bilateral_detail;

// Kept finite, since a distance of 0 must give 0.
double gaussian_factor(double sigma) {
  return std::min(0.5 / sigma / sigma, std::numeric_limits<double>::max());
}

JointJob make_job(const ImageView& map, const ImageView& guide, const ImageView& output,
                  const JointBilateralSettings& settings) {
  JointJob job{};
  job.map = map.component(0);
  job.output = output.component(0);
  job.guide_channels = std::min(guide.info().component_count, 3);
  for (int index = 0; index < job.guide_channels; ++index) job.guide[index] = guide.component(index);
  job.radius = settings.radius;
  job.zero_is_hole = settings.zero_is_hole;
  job.fill_holes = settings.fill_holes;
  job.space_scale = whole_number_scale(settings.sigma_space);
  job.guide_scale = whole_number_scale(settings.sigma_guide);
  job.space_factor = gaussian_factor(settings.sigma_space);
  job.guide_factor = gaussian_factor(settings.sigma_guide);
  if (settings.sigma_value > 0) {
    job.value_scale = static_cast<float>(
        std::min<double>(gaussian_scale(settings.sigma_value), std::numeric_limits<float>::max()));
    job.value_factor = gaussian_factor(settings.sigma_value);
  }
  return job;
}

}  // namespace

void joint_bilateral(const ImageView& map, const ImageView& guide, const ImageView& output,
                     const JointBilateralSettings& settings, Workspace& workspace) {
  check_format("map", map, kMapFormats);
  check_format("guide", guide, kGuideFormats);
  check_same_size("map", map, "guide", guide);
  check_output(output, map);
  check_radius(settings.radius);
  check_sigma("sigma-space", settings.sigma_space);
  check_sigma("sigma-guide", settings.sigma_guide);
  if (settings.sigma_value != 0) check_sigma("sigma-value", settings.sigma_value);

  Stream& stream = workspace.stream();
  if (settings.radius == 0) return stream.copy(output, map);
  const JointJob job = make_job(map, guide, output, settings);
  if (stream.on_gpu()) return joint_filter_in_tiles(job, stream);
  joint_filter_on_cpu(job);
}

}  // namespace cudaimage
