#include "kernels/bilateral/joint_bilateral.hpp"

#include "kernels/bilateral/joint_job.hpp"
#include "kernels/core/arguments.hpp"

namespace cudaimage {
namespace {

using namespace bilateral_detail;

// Kept finite, since a distance of 0 must give 0.
double gaussian_factor(double sigma) {
  return std::min(0.5 / sigma / sigma, std::numeric_limits<double>::max());
}

JointJob make_job(const ImageView& map, const ImageView& guide, const ImageView& output,
                  const JointBilateralOptions& settings) {
  JointJob job{};
  job.map = map.component(0);
  job.output = output.component(0);
  // A grey guide stands for all three channels, which triples its distances.
  const bool grey_guide = guide.info().model == ColorModel::Grey;
  const double sigma_guide = grey_guide ? 3 * settings.sigma_guide : settings.sigma_guide;
  for (int index = 0; index < 3; ++index) job.guide[index] = guide.component(grey_guide ? 0 : index);
  job.radius = settings.radius;
  job.zero_is_hole = settings.zero_is_hole;
  job.fill_holes = settings.fill_holes;
  job.space_scale = whole_number_scale(settings.sigma_space);
  job.guide_scale = whole_number_scale(sigma_guide);
  job.space_factor = gaussian_factor(settings.sigma_space);
  job.guide_factor = gaussian_factor(sigma_guide);
  if (settings.sigma_value > 0) {
    job.value_scale = static_cast<float>(
        std::min<double>(gaussian_scale(settings.sigma_value), std::numeric_limits<float>::max()));
    job.value_factor = gaussian_factor(settings.sigma_value);
  }
  return job;
}

}  // namespace

void joint_bilateral(const ImageView& map, const ImageView& guide, const ImageView& output,
                     const JointBilateralOptions& settings, Workspace& workspace) {
  check_layout("map", map, kMapFormats);
  check_layout("guide", guide, kGuideFormats);
  check_same_size("map", map, "guide", guide);
  check_output(output, map);
  check_range("the radius", settings.radius, 0, kMaxBilateralRadius);
  check_positive("sigma-space", settings.sigma_space);
  check_positive("sigma-guide", settings.sigma_guide);
  if (settings.sigma_value != 0) check_positive("sigma-value", settings.sigma_value);

  Stream& stream = workspace.stream();
  if (settings.radius == 0) return stream.copy(output, map);
  const JointJob job = make_job(map, guide, output, settings);
  if (!stream.on_gpu()) return joint_filter_on_cpu(job);
  if (job.radius <= kMaxJointStripRadius) return joint_filter_in_strips(job, stream);
  joint_filter_in_tiles(job, stream);
}

}  // namespace cudaimage
