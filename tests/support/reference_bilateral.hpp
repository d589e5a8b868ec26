// Both filters as their definitions have them: one sample at a time, in double precision.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <sstream>
#include <string>

#include "kernels/bilateral/joint_bilateral.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::test {

// An integer result is a rounded one, so half of this is the rounding.
inline constexpr double kTolerance8Bits = 0.51;
inline constexpr double kToleranceInHalfPrecision = 0.85;
inline constexpr double kTolerance16Bits = 0.85;
inline constexpr double kToleranceOfLargestFloat = 2e-5;

inline constexpr double kUsualCheckedTaps = 1e5;
inline constexpr double kManyCheckedTaps = 3e5;

// Reads any grey component, floats too.
inline double value_at(const ComponentView& part, int sample_bytes, int x, int y) {
  const uint8_t* at = part.at(x, y);
  if (sample_bytes < 4) return read_sample(at, sample_bytes);
  float value = 0;
  std::memcpy(&value, at, sizeof value);
  return value;
}

inline double squared(double value) { return value * value; }

// The step between checked samples that keeps the reference to about `taps`. It shares no factor
// with the width, so that it meets every column.
inline int check_step(const ImageView& image, int radius, double taps) {
  int step = 1 + static_cast<int>(3.0 * radius * radius * image.width * image.height / taps);
  while (std::gcd(step, image.width) > 1) ++step;
  return step;
}

class BilateralReference {
 public:
  BilateralReference(const ImageView& input, const BilateralSettings& settings)
      : input_(input), info_(input.info()), settings_(settings) {
    for (int index = 0; index < info_.component_count; ++index) parts_[index] = input.component(index);
    settings_.sigma_color *= 1 << info_.depth.shift;
  }

  double at(int component, int x, int y) const {
    if (is_copied(component)) return bordered(component, x, y);
    const int radius = settings_.radius;
    double weights = 0, sum = 0;
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        if (dx * dx + dy * dy > radius * radius) continue;
        const double weight =
            std::exp(-0.5 * (squared(dx / settings_.sigma_space) + squared(dy / settings_.sigma_space) +
                             squared(distance(component, x, y, dx, dy) / settings_.sigma_color)));
        weights += weight;
        sum += weight * bordered(component, x + dx, y + dy);
      }
    }
    return sum / weights;
  }

  // Empty if the checked samples of `output` are right; else the first that is not.
  std::string fault(const ImageView& output, double taps = kUsualCheckedTaps) const {
    const int step = check_step(output, settings_.radius, taps);
    for (int index = 0; index < info_.component_count; ++index) {
      const ComponentView part = output.component(index);
      for (int number = 0; number < part.width * part.height; number += step) {
        const int x = number % part.width, y = number / part.width;
        const double actual = value_at(part, info_.sample_bytes, x, y);
        const double expected = at(index, x, y);
        const int unit = 1 << info_.depth.shift;
        if (std::abs(actual - expected) <= tolerance() * unit && std::fmod(actual, unit) == 0) continue;
        std::ostringstream text;
        text << info_.name << " " << input_.width << "x" << input_.height << ", radius " << settings_.radius
             << ", component " << index << " at (" << x << ", " << y << "): " << actual << " instead of "
             << std::fixed << expected;
        return text.str();
      }
    }
    return {};
  }

 private:
  // The manual says where a GPU may sum in half precision.
  double tolerance() const {
    if (info_.sample_bytes == 2) return kTolerance16Bits;
    const bool halves = info_.model != ColorModel::Rgb && (settings_.radius == 3 || settings_.radius == 4) &&
                        settings_.sigma_color <= 32;
    return halves ? kToleranceInHalfPrecision : kTolerance8Bits;
  }

  bool is_copied(int component) const {
    return component == 3 || (component > 0 && settings_.luma_only && info_.model == ColorModel::Yuv);
  }

  int inside(int position, int length) const {
    if (settings_.border == Border::Replicate || length == 1) return std::clamp(position, 0, length - 1);
    while (position < 0 || position >= length)
      position = position < 0 ? -position : 2 * length - 2 - position;
    return position;
  }

  double bordered(int component, int x, int y) const {
    const ComponentView& part = parts_[component];
    const bool outside = x < 0 || y < 0 || x >= part.width || y >= part.height;
    if (outside && settings_.border == Border::Zero) return input_.black(component);
    return value_at(part, info_.sample_bytes, inside(x, part.width), inside(y, part.height));
  }

  double distance(int component, int x, int y, int dx, int dy) const {
    const auto along = [&](int index) {
      return std::abs(bordered(index, x + dx, y + dy) - bordered(index, x, y));
    };
    return info_.model == ColorModel::Rgb ? along(0) + along(1) + along(2) : along(component);
  }

  ImageView input_;
  const FormatInfo& info_;
  BilateralSettings settings_;
  std::array<ComponentView, kMaxComponents> parts_{};
};

class JointReference {
 public:
  JointReference(const ImageView& map, const ImageView& guide, const JointBilateralOptions& settings)
      : map_(map.component(0)), settings_(settings) {
    for (int index = 0; index < std::min(3, guide.info().component_count); ++index) {
      guide_.push_back(guide.component(index));
    }
  }

  // Empty if the checked samples of `output` are right; else the first that is not.
  std::string fault(const ImageView& output, double taps = kUsualCheckedTaps) const {
    const int step = check_step(output, settings_.radius, taps);
    const ComponentView part = output.component(0);
    for (int number = 0; number < part.width * part.height; number += step) {
      const int x = number % part.width, y = number / part.width;
      const Window window = weigh(x, y);
      const double actual = value_at(part, part.step, x, y);
      if (window.weights == 0 ? std::memcmp(part.at(x, y), map_.at(x, y), part.step) == 0
                              : std::abs(actual - window.mean()) <= tolerance(window)) {
        continue;
      }
      std::ostringstream text;
      text.precision(9);
      text << output.info().name << " " << part.width << "x" << part.height << ", radius " << settings_.radius
           << ", at (" << x << ", " << y << "): " << actual << " instead of "
           << (window.weights == 0 ? value(x, y) : window.mean());
      return text.str();
    }
    return {};
  }

 private:
  // Long doubles keep the faintest weights that a double can hold accurate.
  struct Window {
    long double weights = 0, sum = 0;
    double largest = 0;

    double mean() const { return static_cast<double>(sum / weights); }
  };

  double value(int x, int y) const { return value_at(map_, map_.step, x, y); }

  bool is_hole(int x, int y) const {
    return !std::isfinite(value(x, y)) || (settings_.zero_is_hole && value(x, y) == 0);
  }

  double tolerance(const Window& window) const {
    if (map_.step == 4) return kToleranceOfLargestFloat * window.largest;
    return map_.step == 2 ? kTolerance16Bits : kTolerance8Bits;
  }

  long double weight(int x, int y, int tap_x, int tap_y) const {
    int color = 0;
    for (const ComponentView& part : guide_) color += std::abs(*part.at(tap_x, tap_y) - *part.at(x, y));
    double fall = squared((tap_x - x) / settings_.sigma_space) +
                  squared((tap_y - y) / settings_.sigma_space) + squared(color / settings_.sigma_guide);
    if (settings_.sigma_value > 0 && !is_hole(x, y)) {
      fall += squared((value(tap_x, tap_y) - value(x, y)) / settings_.sigma_value);
    }
    const double weight = std::exp(-fall / 2);
    return weight == 0 || std::isnormal(weight) ? weight : std::exp(-fall / 2.0L);
  }

  Window weigh(int x, int y) const {
    Window window;
    if (is_hole(x, y) && !settings_.fill_holes) return window;
    const int radius = settings_.radius;
    for (int tap_y = std::max(0, y - radius); tap_y <= std::min(map_.height - 1, y + radius); ++tap_y) {
      for (int tap_x = std::max(0, x - radius); tap_x <= std::min(map_.width - 1, x + radius); ++tap_x) {
        if (is_hole(tap_x, tap_y)) continue;
        const long double tap_weight = weight(x, y, tap_x, tap_y);
        window.weights += tap_weight;
        window.sum += tap_weight * value(tap_x, tap_y);
        window.largest = std::max(window.largest, std::abs(value(tap_x, tap_y)));
      }
    }
    return window;
  }

  ComponentView map_;
  std::vector<ComponentView> guide_;
  JointBilateralOptions settings_;
};

// Sets each sample of a map to value_at(x, y).
template <class ValueAt>
void fill_map(const ImageView& map, ValueAt value_at) {
  for (int y = 0; y < map.height; ++y) {
    for (int x = 0; x < map.width; ++x) {
      const auto value = static_cast<float>(value_at(x, y));
      if (map.format == Format::F32LE) {
        std::memcpy(map.component(0).at(x, y), &value, sizeof value);
      } else {
        set_sample(map, 0, x, y, static_cast<int>(value));
      }
    }
  }
}

}  // namespace cudaimage::test
