// Clips whose clean pictures are known, which makes them the denoiser's oracle.
#pragma once

#include <algorithm>
#include <cmath>

#include "tests/support/picture.hpp"

namespace cudaimage::test {

// Waves of several lengths and a few edges, from about 50 to 205. It has a value between samples too.
inline double landscape(int component, double x, double y, int place = 0) {
  x += 311 * component + 1009 * place;
  const double blocks = std::tanh(4 * std::sin(x / 13 + place) * std::sin(y / 11 + component));
  const double ripples = std::sin(x * 0.9 + 3 * std::sin(y / 7)) * std::sin(y * 0.7 + 2 * std::sin(x / 9));
  return 128 + 30 * blocks + 25 * std::sin(x / 41 - y / 37) +
         22 * ripples * std::max(std::sin(x / 23 + y / 31), 0.0);
}

// The samples of 8-bit video that one of `format` spans.
inline int step_of(Format format) { return 1 << (format_info(format).depth.bits - 8); }

// The landscape, seen from `left` and `top` in pixels.
inline Picture view_of_landscape(Format format, int width, int height, double left = 0, double top = 0,
                                 int place = 0) {
  return painted(format, width, height, [&](int component, int x, int y) {
    const ComponentInfo& part = format_info(format).components[component];
    const double value =
        landscape(component, x + left / (1 << part.shift_x), y + top / (1 << part.shift_y), place);
    return std::lround(value * step_of(format));
  });
}

// sigma_at(value) is in steps of 8-bit video, as its argument is.
template <class SigmaAt>
Picture with_noise_of(const Picture& clean, Random& random, SigmaAt sigma_at) {
  const ImageView from = clean.view();
  const int step = step_of(from.format);
  const Picture noisy(random_layout(random, from.format, from.width, from.height), from.colorimetry);
  std::normal_distribution<double> normal;
  paint(noisy.view(), [&](int component, int x, int y) {
    const double value = sample(from, component, x, y);
    return std::clamp<long>(std::lround(value + normal(random) * sigma_at(value / step) * step), 0,
                            256 * step - 1);
  });
  return noisy;
}

inline Picture with_noise(const Picture& clean, Random& random, double sigma) {
  return with_noise_of(clean, random, [sigma](double) { return sigma; });
}

// Of one component, in squared steps of 8-bit video. An empty area stands for all of it.
inline double mean_squared_error(const Picture& picture, const Picture& clean, int component = 0,
                                 Rectangle area = {}) {
  const ImageView actual = picture.view(), expected = clean.view();
  if (area.width == 0) area = {0, 0, actual.component(component).width, actual.component(component).height};
  double sum = 0;
  for (int y = area.y; y < area.y + area.height; ++y) {
    for (int x = area.x; x < area.x + area.width; ++x)
      sum += std::pow(sample(actual, component, x, y) - sample(expected, component, x, y), 2);
  }
  return sum / (area.width * area.height) / std::pow(step_of(actual.format), 2);
}

inline double gain_db(const Picture& denoised, const Picture& noisy, const Picture& clean, int component = 0,
                      const Rectangle& area = {}) {
  return 10 * std::log10(mean_squared_error(noisy, clean, component, area) /
                         mean_squared_error(denoised, clean, component, area));
}

}  // namespace cudaimage::test
