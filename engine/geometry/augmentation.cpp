#include "engine/geometry/augmentation.hpp"

#include <algorithm>
#include <cmath>
#include <string>

namespace cudaimage::tensor {
namespace {

// SplitMix64. Unlike the standard's engines and distributions, it is quick to seed and the same everywhere.
class Draws {
 public:
  explicit Draws(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
  }
  double between(double least, double end) {
    return least + (end - least) * std::ldexp(static_cast<double>(bits() >> 11), -53);
  }
  int up_to(int most) { return static_cast<int>(bits() % (most + 1U)); }

 private:
  uint64_t state_;
};

void check_ranges(const RandomCrop& crop) {
  for (const auto& [name, range] : {std::pair{"scale", crop.scale}, std::pair{"ratio", crop.ratio}}) {
    if (range[0] >= 0 && range[0] <= range[1] && range[1] > 0 && std::isfinite(range[1])) continue;
    throw std::invalid_argument("a random crop's " + std::string(name) + " is no range of (least, most)");
  }
  if (crop.ratio[0] == 0) throw std::invalid_argument("a random crop's ratio must be above 0");
}

}  // namespace

Rectangle drawn(const RandomCrop& crop, int width, int height) {
  constexpr int kTries = 10;
  check_ranges(crop);
  Draws draws(crop.seed);
  for (int tries = 0; tries < kTries; ++tries) {
    const double area = draws.between(crop.scale[0], crop.scale[1]) * width * height;
    const double ratio = std::exp(draws.between(std::log(crop.ratio[0]), std::log(crop.ratio[1])));
    const double across = std::nearbyint(std::sqrt(area * ratio)),
                 down = std::nearbyint(std::sqrt(area / ratio));
    if (!(across >= 1 && across <= width && down >= 1 && down <= height)) continue;
    const auto part_width = static_cast<int>(across), part_height = static_cast<int>(down);
    return {draws.up_to(width - part_width), draws.up_to(height - part_height), part_width, part_height};
  }
  // The largest middle part that has an allowed ratio.
  const auto side = [](double exact, int whole) {
    return static_cast<int>(std::clamp<double>(std::nearbyint(exact), 1, whole));
  };
  const int part_width = side(height * crop.ratio[1], width),
            part_height = side(width / crop.ratio[0], height);
  return {(width - part_width) / 2, (height - part_height) / 2, part_width, part_height};
}

void Augmentation::check() const {
  if (crop) check_ranges(*crop);
  if (!(flip >= 0 && flip <= 1)) throw std::invalid_argument("flip is a probability, from 0 to 1");
}

Variation Augmentation::draw(uint64_t seed, uint64_t number) const {
  Draws draws(Draws(seed).bits() ^ Draws(~number).bits());
  Variation variation{.flip = draws.between(0, 1) < flip, .random_crop = crop};
  if (crop) variation.random_crop->seed = draws.bits();
  return variation;
}

}  // namespace cudaimage::tensor
