#include "engine/geometry/polygon.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace cudaimage {
namespace {

// An edge that lies on a line of the grid touches neither side, though a double may put it a little beside.
constexpr double kOnTheLine = 1e-6;

struct Stretch {
  int begin, end;

  auto operator<=>(const Stretch&) const = default;
};

Stretch squares_between(double one, double other) {
  return {static_cast<int>(std::floor(std::min(one, other) + kOnTheLine)),
          static_cast<int>(std::ceil(std::max(one, other) - kOnTheLine))};
}

// A square is touched if an edge runs through it, or else if its middle is inside.
struct Row {
  std::vector<Stretch> touched;
  std::vector<std::pair<double, int>> crossings;  // of its middle line: where, and 1 for down or -1 for up

  std::vector<Stretch> joined_stretches() {
    std::ranges::sort(crossings);
    int winding = 0;
    for (size_t index = 0; index + 1 < crossings.size(); ++index) {
      winding += crossings[index].second;
      if (winding != 0)
        touched.push_back(squares_between(crossings[index].first, crossings[index + 1].first));
    }
    std::ranges::sort(touched);
    std::vector<Stretch> joined;
    for (const Stretch& next : touched) {
      if (!joined.empty() && next.begin <= joined.back().end) {
        joined.back().end = std::max(joined.back().end, next.end);
      } else if (next.begin < next.end) {
        joined.push_back(next);
      }
    }
    return joined;
  }
};

void add_edge(const Corner& from, const Corner& to, std::vector<Row>& rows) {
  const auto [top, bottom] = std::minmax(from.y, to.y);
  const auto x_at = [&](double y) {
    return std::lerp(from.x, to.x, std::clamp((y - from.y) / (to.y - from.y), 0.0, 1.0));
  };
  const Stretch down = squares_between(top, bottom);
  if (down.end > std::ssize(rows)) rows.resize(down.end);
  for (int y = std::max(down.begin, 0); y < down.end; ++y) {
    rows[y].touched.push_back(top == bottom ? squares_between(from.x, to.x)
                                            : squares_between(x_at(y), x_at(y + 1)));
    if (const double middle = y + 0.5; top <= middle && middle < bottom)
      rows[y].crossings.emplace_back(x_at(middle), to.y > from.y ? 1 : -1);
  }
}

}  // namespace

std::vector<Rectangle> squares_touched(std::span<const Corner> corners) {
  std::vector<Row> rows;
  for (size_t index = 0; index < corners.size(); ++index)
    add_edge(corners[index], corners[(index + 1) % corners.size()], rows);
  std::vector<Rectangle> areas;
  std::map<Stretch, size_t> last_area;
  for (int y = 0; y < std::ssize(rows); ++y) {
    for (const Stretch& stretch : rows[y].joined_stretches()) {
      const auto above = last_area.find(stretch);
      if (above != last_area.end() && areas[above->second].y + areas[above->second].height == y) {
        ++areas[above->second].height;
      } else {
        last_area[stretch] = areas.size();
        areas.push_back({stretch.begin, y, stretch.end - stretch.begin, 1});
      }
    }
  }
  return areas;
}

}  // namespace cudaimage
