#include "kernels/core/arguments.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

namespace cudaimage {

void check_range(const char* what, int value, int least, int most) {
  if (value >= least && value <= most) return;
  throw std::invalid_argument(std::string(what) + " must be " + std::to_string(least) + " to " +
                              std::to_string(most) + ", not " + std::to_string(value));
}

void check_between(const char* what, double value, int least, int most) {
  if (value >= least && value <= most) return;
  throw std::invalid_argument(std::string(what) + " must be " + std::to_string(least) + " to " +
                              std::to_string(most) + ", not " + std::to_string(value));
}

void check_positive(const char* what, double value) {
  if (value > 0) return;
  throw std::invalid_argument(std::string(what) + " must be above 0, not " + std::to_string(value));
}

void check_layout(const char* role, const ImageView& image, std::span<const Format> formats) {
  for (const Plane& plane : image.planes) {
    if (!std::in_range<int>(plane.stride)) throw std::invalid_argument("rows of 2 GiB or more are too long");
  }
  if (std::ranges::find(formats, image.format) != formats.end()) return;
  throw std::invalid_argument(std::string("the ") + role + " cannot be " + image.info().name);
}

void check_same_size(const char* role, const ImageView& image, const char* other_role,
                     const ImageView& other) {
  if (image.width == other.width && image.height == other.height) return;
  const auto size = [](const ImageView& view) {
    return std::to_string(view.width) + "x" + std::to_string(view.height);
  };
  throw std::invalid_argument(std::string("the ") + role + " is " + size(image) + ", but the " + other_role +
                              " is " + size(other));
}

void check_output(const ImageView& output, const ImageView& input) {
  check_layout("output", output, {&input.format, 1});
  check_same_size("output", output, "input", input);
}

}  // namespace cudaimage
