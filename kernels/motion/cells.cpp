#include "kernels/motion/cells.hpp"

#include <algorithm>
#include <cmath>

#define HWY_TARGET_INCLUDE "kernels/motion/cells.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::motion::HWY_NAMESPACE {
namespace {

constexpr float kWhite = 255;
constexpr float kBrightest = 4 * kWhite;  // the background keeps what an overexposed frame has lost
constexpr float kLeastContrast = 6;  // at the middle sensitivity: above the flicker of a codec's key frames
constexpr float kDeviations = 4.5;   // of noise, likewise
constexpr float kBackgroundTime = 2, kNoiseTime = 3;
constexpr float kSettlingTime = 1.5;  // what stays the same for so long is background
constexpr float kTiny = 1e-6;         // keeps what decays from becoming denormal, and slow

void compare_cells(Cells& cells, const Light& light, float noise, double sensitivity) {
  const float caution = std::exp2(3 * (0.5F - static_cast<float>(sensitivity)));
  const float least = kLeastContrast * caution, deviations = kDeviations * std::sqrt(std::sqrt(caution));
  const float least_variance = square(std::max(noise, least / deviations));
  const float most_variance = std::max(square(std::max(kUsualNoise, 2 * noise)), least_variance);
  const float gain = light.gain, offset = light.offset;
  const float *level = cells.level.data(), *counts = cells.counts.data(), *variance = cells.variance.data();
  float *background = cells.background.data(), *now = cells.now.data(), *before = cells.before.data(),
        *limit = cells.limit.data();
  float* drift = cells.drift.data();
  uint8_t* marks = cells.marks.data();
  const int count = static_cast<int>(cells.level.size());
#pragma GCC ivdep
  for (int cell = 0; cell < count; ++cell) {
    const float lit = std::min(std::max(gain * background[cell] + offset, 0.0F), kBrightest);
    const float expected = std::min(lit, kWhite);
    const float own_variance = variance[cell];
    limit[cell] = deviations * std::sqrt(std::min(std::max(own_variance, least_variance), most_variance)) +
                  kLightTolerance * std::abs(drift[cell] += lit - background[cell]);
    background[cell] = lit;
    now[cell] = (level[cell] - expected) * counts[cell];
    before[cell] *= counts[cell];
    marks[cell] = std::max(std::abs(now[cell]), std::abs(before[cell])) > limit[cell];
  }
}

void learn_cells(Cells& cells, float elapsed, int frames) {
  const auto rate = [&](float time) {
    return std::clamp(std::max(elapsed / time, 1 / static_cast<float>(frames)), 0.0F, 0.5F);
  };
  const float background_rate = rate(kBackgroundTime), noise_rate = rate(kNoiseTime);
  const float *level = cells.level.data(), *now = cells.now.data(), *limit = cells.limit.data(),
              *counts = cells.counts.data();
  float *background = cells.background.data(), *variance = cells.variance.data(),
        *before = cells.before.data();
  float *anchor = cells.anchor.data(), *steady_time = cells.steady_time.data(),
        *time_since_motion = cells.time_since_motion.data();
  float* drift = cells.drift.data();
  const float drift_kept = std::exp(-elapsed / kSettlingTime);
  const uint8_t* marks = cells.marks.data();
  const int count = static_cast<int>(cells.level.size());
#pragma GCC ivdep
  for (int cell = 0; cell < count; ++cell) {
    const float marked = marks[cell], quiet = 1 - marked;
    const float steady = std::abs(level[cell] - anchor[cell]) <= limit[cell];
    anchor[cell] += (1 - steady) * (level[cell] - anchor[cell]);
    steady_time[cell] = steady * std::min(steady_time[cell] + elapsed, kLongAgo);
    time_since_motion[cell] = std::min(time_since_motion[cell] + elapsed, kLongAgo);
    const float settled = marked * static_cast<float>(steady_time[cell] > kSettlingTime);
    const float taken = std::max(quiet * background_rate + settled, 1 - counts[cell]);
    background[cell] += taken * (level[cell] + kTiny - background[cell]);
    variance[cell] += quiet * noise_rate * (square(now[cell]) + kTiny - variance[cell]);
    drift[cell] = drift[cell] * drift_kept + kTiny;
    before[cell] = quiet * now[cell] + (marked - settled) * before[cell];
  }
}

void add_samples(const ComponentView& view, Depth depth, int y, unsigned weight,
                 unsigned* __restrict columns) {
  const uint8_t* samples = view.at(0, y);
  const int width = view.width;
  if (view.step == 1) {
    for (int x = 0; x < width; ++x) columns[x] += samples[x] * weight;
  } else {
    for (int x = 0; x < width; ++x) columns[x] += depth.load(samples + ptrdiff_t{x} * view.step) * weight;
  }
}

}  // namespace
}  // namespace cudaimage::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::motion {

HWY_EXPORT(compare_cells);
HWY_EXPORT(learn_cells);
HWY_EXPORT(add_samples);

void Cells::compare(const Light& light, float noise, double sensitivity) {
  HWY_DYNAMIC_DISPATCH(compare_cells)(*this, light, noise, sensitivity);
}

void Cells::learn(float elapsed, int frames) { HWY_DYNAMIC_DISPATCH(learn_cells)(*this, elapsed, frames); }

void add_row(const ComponentView& view, Depth depth, int y, unsigned weight, unsigned* columns) {
  HWY_DYNAMIC_DISPATCH(add_samples)(view, depth, y, weight, columns);
}

}  // namespace cudaimage::motion
#endif
