#include "engine/geometry/placement.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include "engine/geometry/augmentation.hpp"
#include "engine/geometry/sizing.hpp"

namespace cudaimage::tensor {
namespace {

// Fractions are rounded outward, so that none gives an empty crop.
bool crop_axis(Axis& axis, double begin, double length, const Crop& crop) {
  constexpr double kFarthest = 1 << 16;  // past the picture
  constexpr double kSlack = 1e-6;        // of sums like 0.1 + 0.9
  const double unit = crop.in_fractions ? axis.source_length : 1;
  const double first = std::floor(begin * unit + kSlack), end = std::ceil((begin + length) * unit - kSlack);
  const double margin = crop.may_leave ? kFarthest : 0;
  if (!(first >= -margin && end > first && end <= axis.source_length + margin)) return false;
  axis.source_begin = static_cast<int>(first);
  axis.source_length = static_cast<int>(end - first);
  return true;
}

void apply(const Crop& crop, Placement& placement) {
  if (crop_axis(placement.across, crop.x, crop.width, crop) &&
      crop_axis(placement.down, crop.y, crop.height, crop)) {
    return;
  }
  std::ostringstream text;
  text << "the crop of " << crop.width << "x" << crop.height << " at " << crop.x << "," << crop.y
       << (crop.in_fractions ? " in fractions" : "") << " is empty or "
       << (crop.may_leave ? "lies far outside" : "leaves") << " the picture of "
       << placement.geometry.picture_width << "x" << placement.geometry.picture_height;
  throw std::invalid_argument(text.str());
}

void apply(const RandomCrop& crop, Placement& placement) {
  const Rectangle part = drawn(crop, placement.across.source_length, placement.down.source_length);
  placement.across.source_begin += part.x;
  placement.across.source_length = part.width;
  placement.down.source_begin += part.y;
  placement.down.source_length = part.height;
}

// As torchvision's CenterCrop, whose halves go to the even side, or as that of transformers.
void centre(Axis& axis, int scaled_length, bool rounds_down = false) {
  const int spare = scaled_length - axis.target_length;
  axis.scaled_length = scaled_length;
  axis.scaled_begin = spare > 0 ? spare / 2 + (!rounds_down && spare % 4 == 3) : 0;
  axis.target_begin = spare < 0 ? (rounds_down - spare) / 2 : 0;
  axis.target_length = std::min(axis.target_length, scaled_length);
}

void cover(Axis& axis, const Axis& other) {
  const Extent part =
      middle(1.0 * other.source_length * axis.target_length / other.target_length, axis.source_length);
  axis.source_begin += part.start;
  axis.source_length = part.length;
}

void pad(Axis& axis, const Axis& other) {
  centre(axis, between_bars(1.0 * axis.source_length * other.target_length / other.source_length,
                            axis.target_length)
                   .length);
}

}  // namespace

Placement place(int width, int height, const Variation& variation, const Settings& settings) {
  Placement placement{{0, width, settings.width, 0, 0, settings.width, width},
                      {0, height, settings.height, 0, 0, settings.height, height},
                      {.picture_width = width, .picture_height = height, .flipped = variation.flip}};
  if (variation.crop) apply(*variation.crop, placement);
  if (variation.random_crop) apply(*variation.random_crop, placement);
  auto& [across, down, geometry] = placement;
  const bool is_wider =
      int64_t{across.source_length} * settings.height > int64_t{down.source_length} * settings.width;
  Axis &tighter = is_wider ? across : down, &looser = is_wider ? down : across;
  if (settings.resize_short > 0) {
    const int shorter = std::min(across.source_length, down.source_length);
    for (Axis* axis : {&across, &down})
      centre(*axis, static_cast<int>(int64_t{settings.resize_short} * axis->source_length / shorter),
             settings.centres_down);
  } else if (settings.resize_width > 0) {
    centre(across, settings.resize_width, settings.centres_down);
    centre(down, settings.resize_height, settings.centres_down);
  } else if (settings.fit == Fit::Cover) {
    cover(tighter, looser);
  } else if (settings.fit == Fit::Pad) {
    pad(looser, tighter);
  }
  const auto scale = [](const Axis& axis) { return 1.0 * axis.scaled_length / axis.source_length; };
  const auto start = [&](const Axis& axis) {
    return axis.target_begin - axis.scaled_begin - axis.source_begin * scale(axis);
  };
  geometry.width = width * scale(across);
  geometry.height = height * scale(down);
  geometry.x = variation.flip ? settings.width - start(across) - geometry.width : start(across);
  geometry.y = start(down);
  return placement;
}

}  // namespace cudaimage::tensor
