#pragma once

#include "cudaimage/options.hpp"
#include "kernels/bilateral/bilateral.hpp"

namespace cudaimage {

inline constexpr int kMaxHistory = 16;
inline constexpr int kMaxAmount = 4;

struct DenoiseSettings : BilateralSettings {
  Strength strength = Strength::Fixed;  // Auto ignores the sigmas
  int history = 0;                      // about how many earlier pictures count, up to kMaxHistory
  double amount = 1;                    // scales the deviation of the noise that Auto removes

  bool adapts() const { return strength == Strength::Auto || history > 0; }
};

// Luma's noise in the last picture that was measured, which the device writes into host memory.
class NoiseGauge {
 public:
  explicit NoiseGauge(Stream& stream);

  // A standard deviation, in the samples' own units. Any thread may ask, and none waits.
  float sigma() const;
  float* address() const { return block_->as<float>(); }

 private:
  PooledBuffer block_;
};

// The bilateral filter for a run of pictures, as strong as their noise asks for. Each call may use another
// workspace of one context, and none waits for the device.
class DenoiseFilter {
 public:
  // The pictures are as for bilateral(), which is all that runs unless the settings adapt. Another format or
  // size starts afresh.
  void run(const ImageView& input, const ImageView& output, const DenoiseSettings& settings,
           Workspace& workspace, const std::shared_ptr<const NoiseGauge>& gauge = nullptr);

  // The next picture starts afresh.
  void forget() { *this = {}; }

 private:
  struct Shape {
    Format format = Format::GRAY8;
    int width = 0, height = 0, components = 0;

    bool operator==(const Shape&) const = default;
  };

  PooledBuffer take_block(size_t size, Stream& stream) const;

  Shape shape_;
  PooledBuffer history_;
  std::weak_ptr<const Buffer> older_history_;
  Fence merged_;                     // the history is written, and the older one no longer compared
  Fence finished_, older_finished_;  // nor smoothed
};

}  // namespace cudaimage
