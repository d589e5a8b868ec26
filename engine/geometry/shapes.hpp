// Parts of the picture as viewers show it, and what can be wrong with them.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>

#include "cudaimage/options.hpp"

namespace cudaimage {

inline constexpr const char* kShapeIsOutside = "is not in fractions of the picture, from 0 to 1";
inline constexpr const char* kShapeIsEmpty = "hides nothing";

inline bool is_fraction(double number) { return number >= 0 && number <= 1; }

inline bool lies_on_a_line(const Polygon& corners) {
  constexpr double kNoArea = 1e-12;
  const Corner& first = corners.front();
  const Corner& farthest = *std::ranges::max_element(
      corners, {}, [&](const Corner& corner) { return std::hypot(corner.x - first.x, corner.y - first.y); });
  return std::ranges::all_of(corners, [&](const Corner& corner) {
    return std::abs((farthest.x - first.x) * (corner.y - first.y) -
                    (farthest.y - first.y) * (corner.x - first.x)) < kNoArea;
  });
}

// These two give null for a sound shape.
inline const char* fault_of(const Region& region) {
  const auto [x, y, width, height] = region;
  if (!std::ranges::all_of(std::array{x, y, width, height}, is_fraction)) return kShapeIsOutside;
  return x == 1 || y == 1 || width == 0 || height == 0 ? kShapeIsEmpty : nullptr;
}

inline const char* fault_of(const Polygon& polygon) {
  constexpr size_t kMostCorners = 1000;
  if (polygon.size() < 3) return "has fewer than three corners";
  if (polygon.size() > kMostCorners) return "has more than 1,000 corners";
  for (const auto& [x, y] : polygon) {
    if (!is_fraction(x) || !is_fraction(y)) return kShapeIsOutside;
  }
  return lies_on_a_line(polygon) ? kShapeIsEmpty : nullptr;
}

struct Shapes {
  std::vector<Region> regions{};
  std::vector<Polygon> polygons{};

  bool empty() const { return regions.empty() && polygons.empty(); }

  // Four numbers are a region, and more are a polygon's x and y in turn. Returns the shape's fault.
  const char* add(std::span<const double> numbers) {
    if (numbers.size() < 4 || numbers.size() % 2 != 0)
      return "is not the four numbers x,y,width,height, nor the x,y of three or more corners";
    if (numbers.size() == 4)
      return fault_of(regions.emplace_back(Region{numbers[0], numbers[1], numbers[2], numbers[3]}));
    Polygon& corners = polygons.emplace_back();
    for (size_t index = 0; index < numbers.size(); index += 2)
      corners.push_back({numbers[index], numbers[index + 1]});
    return fault_of(corners);
  }
};

// Throws std::invalid_argument for the first fault. `owner` is as in "a mask's".
inline void check_shapes(const Shapes& shapes, const char* owner) {
  const auto check = [&](const auto& list, const char* kind) {
    for (const auto& shape : list) {
      if (const char* fault = fault_of(shape)) throw std::invalid_argument(std::string(owner) + kind + fault);
    }
  };
  check(shapes.regions, " region ");
  check(shapes.polygons, " polygon ");
}

}  // namespace cudaimage
