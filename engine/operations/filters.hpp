// The filters by their options, for frames that may be interlaced.
#pragma once

#include "kernels/bilateral/joint_bilateral.hpp"
#include "kernels/denoise/denoise.hpp"
#include "kernels/median/median.hpp"

namespace cudaimage {

MedianSettings settings_for(const MedianOptions& options, Format format);

void median_of_frame(const ImageView& input, const ImageView& output, bool interlaced,
                     const MedianOptions& options, Workspace& workspace);
void joint_bilateral_of_frame(const ImageView& map, const ImageView& guide, const ImageView& output,
                              bool interlaced, const JointBilateralOptions& options, Workspace& workspace);

// The bilateral filter with its history, for one thread at a time.
class FrameDenoiser {
 public:
  // A damaged frame stays out of the history, from where it would show in frames that seem sound.
  void run(const ImageView& input, const ImageView& output, bool interlaced, bool is_damaged,
           const BilateralOptions& options, Workspace& workspace);
  void forget_history() { fields_ = {}; }

  // Luma's standard deviation in the last frame, or 0 if that was not measured. Any thread may ask.
  double noise() const;
  // Gives back all memory. The reading stays if it is to be kept.
  void release(bool keeps_noise);

 private:
  void set_gauge(std::shared_ptr<const NoiseGauge> gauge, double noise_without);

  std::array<DenoiseFilter, 2> fields_;
  mutable std::mutex mutex_;  // run() reads the gauge without it
  std::shared_ptr<const NoiseGauge> gauge_;
  double noise_without_gauge_ = 0;
};

}  // namespace cudaimage
