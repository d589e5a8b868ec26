#include "engine/operations/filters.hpp"

#include "kernels/core/arguments.hpp"
#include "kernels/runtime/fields.hpp"

namespace cudaimage {
namespace {

// 16-bit grey is as often a depth map or a thermal picture, whose steps mean much.
DenoiseSettings settings_for(const BilateralOptions& options, Format format) {
  const FormatInfo& info = format_info(format);
  const int scale = info.model == ColorModel::Grey ? 1 : 1 << (info.depth.bits - 8);
  return {{options.radius, options.sigma_space,
           options.sigma_color.value_or(scale * BilateralSettings{}.sigma_color), options.border,
           options.luma_only},
          options.strength,
          options.history,
          options.amount};
}

}  // namespace

MedianSettings settings_for(const MedianOptions& options, Format format) {
  return {options.radius_x == -1 ? options.radius : options.radius_x,
          options.radius_y == -1 ? options.radius : options.radius_y,
          options.border,
          options.luma_only,
          options.replace,
          options.threshold.value_or(MedianSettings{}.threshold << (format_info(format).depth.bits - 8))};
}

void median_of_frame(const ImageView& input, const ImageView& output, bool interlaced,
                     const MedianOptions& options, Workspace& workspace) {
  const MedianSettings settings = settings_for(options, input.format);
  for_each_picture(
      interlaced, [&](const auto&... pictures) { median(pictures..., settings, workspace); }, input, output);
}

void joint_bilateral_of_frame(const ImageView& map, const ImageView& guide, const ImageView& output,
                              bool interlaced, const JointBilateralOptions& options, Workspace& workspace) {
  check_same_size("map", map, "guide", guide);  // of the frames, not of their fields
  for_each_picture(
      interlaced, [&](const auto&... pictures) { joint_bilateral(pictures..., options, workspace); }, map,
      guide, output);
}

void FrameDenoiser::run(const ImageView& input, const ImageView& output, bool interlaced, bool is_damaged,
                        const BilateralOptions& options, Workspace& workspace) {
  const DenoiseSettings settings = settings_for(options, input.format);
  std::array<DenoiseFilter, 2> apart;
  std::array<DenoiseFilter, 2>& fields = is_damaged ? apart : fields_;
  if (settings.adapts() != (gauge_ != nullptr))
    set_gauge(settings.adapts() ? std::make_shared<NoiseGauge>(workspace.stream()) : nullptr, 0);
  size_t field = 0;
  for_each_picture(
      interlaced,
      [&](const auto&... pictures) { fields[field++].run(pictures..., settings, workspace, gauge_); }, input,
      output);
  if (field == 1) fields[1].forget();
}

double FrameDenoiser::noise() const {
  const std::lock_guard lock(mutex_);
  return gauge_ ? gauge_->sigma() : noise_without_gauge_;
}

void FrameDenoiser::release(bool keeps_noise) {
  forget_history();
  set_gauge(nullptr, keeps_noise && gauge_ ? gauge_->sigma() : 0);
}

void FrameDenoiser::set_gauge(std::shared_ptr<const NoiseGauge> gauge, double noise_without) {
  const std::lock_guard lock(mutex_);
  gauge_ = std::move(gauge);
  noise_without_gauge_ = noise_without;
}

}  // namespace cudaimage
