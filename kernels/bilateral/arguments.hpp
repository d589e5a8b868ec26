// Checks on what callers give the two filters. Each throws std::invalid_argument.
#pragma once

#include <algorithm>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "kernels/bilateral/bilateral.hpp"

namespace cudaimage::bilateral_detail {

inline void check_radius(int radius) {
  if (radius >= 0 && radius <= kMaxBilateralRadius) return;
  throw std::invalid_argument("the radius is " + std::to_string(radius) + ", outside 0 to " +
                              std::to_string(kMaxBilateralRadius));
}

inline void check_sigma(const char* name, double sigma) {
  if (sigma > 0) return;
  throw std::invalid_argument(std::string(name) + " is " + std::to_string(sigma) + ", but must be above 0");
}

inline void check_strides(const ImageView& image) {
  for (const Plane& plane : image.planes) {
    if (!std::in_range<int>(plane.stride)) throw std::invalid_argument("rows of 2 GiB or more are too long");
  }
}

inline void check_layout(const char* role, const ImageView& image, std::span<const Format> formats) {
  check_strides(image);
  if (std::ranges::find(formats, image.format) != formats.end()) return;
  throw std::invalid_argument(std::string("the ") + role + " cannot be " + image.info().name);
}

inline void check_same_size(const char* role, const ImageView& image, const char* other_role,
                            const ImageView& other) {
  if (image.width == other.width && image.height == other.height) return;
  const auto size = [](const ImageView& view) {
    return std::to_string(view.width) + "x" + std::to_string(view.height);
  };
  throw std::invalid_argument(std::string("the ") + role + " is " + size(image) + ", but the " + other_role +
                              " is " + size(other));
}

inline void check_output(const ImageView& output, const ImageView& input) {
  check_layout("output", output, {&input.format, 1});
  check_same_size("output", output, "input", input);
}

}  // namespace cudaimage::bilateral_detail
