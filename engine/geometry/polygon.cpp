#include "engine/geometry/polygon.hpp"

#include <algorithm>
#include <cmath>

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

struct Edge {
  Corner from, to;
  Stretch rows;

  double x_at(double y) const {
    return std::lerp(from.x, to.x, std::clamp((y - from.y) / (to.y - from.y), 0.0, 1.0));
  }
};

// A square is touched if an edge runs through it, or else if its middle is inside. One scanner serves all
// rows, so that they allocate nothing.
class RowScanner {
 public:
  std::span<const Stretch> stretches(std::span<const Edge> edges, int y) {
    touched_.clear();
    crossings_.clear();
    for (const Edge& edge : edges) add(edge, y);
    std::ranges::sort(crossings_);
    int winding = 0;
    for (size_t index = 0; index + 1 < crossings_.size(); ++index) {
      winding += crossings_[index].second;
      if (winding != 0)
        touched_.push_back(squares_between(crossings_[index].first, crossings_[index + 1].first));
    }
    std::ranges::sort(touched_);
    joined_.clear();
    for (const Stretch& next : touched_) {
      if (!joined_.empty() && next.begin <= joined_.back().end) {
        joined_.back().end = std::max(joined_.back().end, next.end);
      } else if (next.begin < next.end) {
        joined_.push_back(next);
      }
    }
    return joined_;
  }

 private:
  void add(const Edge& edge, int y) {
    const auto [top, bottom] = std::minmax(edge.from.y, edge.to.y);
    touched_.push_back(top == bottom ? squares_between(edge.from.x, edge.to.x)
                                     : squares_between(edge.x_at(y), edge.x_at(y + 1)));
    if (const double middle = y + 0.5; top <= middle && middle < bottom)
      crossings_.emplace_back(edge.x_at(middle), edge.to.y > edge.from.y ? 1 : -1);
  }

  std::vector<Stretch> touched_, joined_;
  std::vector<std::pair<double, int>>
      crossings_;  // of the row's middle line: where, and 1 for down or -1 for up
};

// The edge that starts highest comes last.
std::vector<Edge> edges_of(std::span<const Corner> corners) {
  std::vector<Edge> edges;
  for (size_t index = 0; index < corners.size(); ++index) {
    const Corner &from = corners[index], &to = corners[(index + 1) % corners.size()];
    edges.push_back({from, to, squares_between(from.y, to.y)});
  }
  std::ranges::sort(edges, std::greater(), &Edge::rows);
  return edges;
}

}  // namespace

std::vector<Rectangle> squares_touched(std::span<const Corner> corners) {
  std::vector<Edge> waiting = edges_of(corners), active;
  std::vector<Rectangle> areas;
  std::vector<size_t> above, here;  // the areas that reach a row, from left to right
  RowScanner scanner;
  for (int y = 0; !waiting.empty() || !active.empty(); ++y) {
    for (; !waiting.empty() && waiting.back().rows.begin <= y; waiting.pop_back())
      active.push_back(waiting.back());
    std::erase_if(active, [y](const Edge& edge) { return edge.rows.end <= y; });
    auto candidate = above.begin();
    for (const auto& [begin, end] : scanner.stretches(active, y)) {
      while (candidate != above.end() && areas[*candidate].x < begin) ++candidate;
      if (candidate != above.end() && areas[*candidate].x == begin &&
          areas[*candidate].width == end - begin) {
        ++areas[here.emplace_back(*candidate)].height;
      } else {
        here.push_back(areas.size());
        areas.push_back({begin, y, end - begin, 1});
      }
    }
    above.swap(here);
    here.clear();
  }
  return areas;
}

}  // namespace cudaimage
