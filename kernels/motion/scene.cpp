#include "kernels/motion/scene.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cudaimage::motion {
namespace {

constexpr float kAfterglow = 0.3;  // seconds: a slow thing changes its pattern only every few frames

template <class Visit>
void for_each_cell(std::span<const Run> runs, const Grid& grid, Visit visit) {
  for (const Run& run : runs) {
    for (int column = run.begin; column < run.end; ++column)
      visit(run.row * grid.columns + column, run.row, column);
  }
}

}  // namespace

// Grows to hold cells.
struct Scene::Bounds {
  int left = INT32_MAX, top = INT32_MAX, right = 0, bottom = 0;

  void add(int row, int begin, int end) {
    *this = {std::min(left, begin), std::min(top, row), std::max(right, end), std::max(bottom, row + 1)};
  }
  bool holds(int row, int column) const {
    return column >= left && column < right && row >= top && row < bottom;
  }
  bool empty() const { return right == 0; }

  Rectangle in_pixels(const Grid& grid) const {
    const int x = grid.left_of(left), y = grid.top_of(top);
    return {x, y, grid.left_of(right) - x, grid.top_of(bottom) - y};
  }
};

struct Scene::Patch {
  std::span<const Run> runs;
  int cells = 0;
  float now_energy = 0, before_energy = 0, shared_energy = 0;  // the sums of the two patterns' products
  float now_sum = 0, before_sum = 0;                           // of their magnitudes
  float time_since_motion = kLongAgo;
  Bounds edges{};  // of the cells that have changed sharply
  int edge_cells = 0;

  bool is_gone() const { return now_energy < before_energy / 10; }
  bool is_new() const { return before_energy < now_energy / 10; }

  // In cells. Those that are only partly covered count for less.
  float area() const {
    const auto of = [](float sum, float energy) { return energy > 0 ? sum * sum / energy : 0; };
    return is_gone() ? of(before_sum, before_energy) : of(now_sum, now_energy);
  }
};

Scene::Findings Scene::look(const uint16_t* means, double elapsed, const Settings& settings) {
  const int count = grid_.count();
  cells_.level.resize(count);
  for (int cell = 0; cell < count; ++cell) cells_.level[cell] = means[cell] * (1.0F / kBrightnessUnit);
  if (frames_ == 0 || !std::ranges::equal(settings.ignored, ignored_)) ignore(settings.ignored);
  if (frames_ == 0) {
    start_afresh();
    return {};
  }
  frames_ += frames_ < INT32_MAX;
  const Light light = fit_light();
  const bool was_unrelated = std::exchange(was_unrelated_, light.is_unrelated);
  if (light.is_unrelated) {
    // One such frame is a cut, or light in a dark room. Several are a camera that swings.
    start_afresh();
    return was_unrelated ? Findings{true, {{0, 0, grid_.width, grid_.height}}} : Findings();
  }
  cells_.compare(light, std::min(light.noise, most_noise()), settings.sensitivity);
  Findings findings = judge(settings.min_size);
  cells_.learn(static_cast<float>(elapsed), frames_);
  return findings;
}

void Scene::start_afresh() {
  cells_.background = cells_.anchor = cells_.level;
  for (Cells::Values* values :
       {&cells_.variance, &cells_.limit, &cells_.now, &cells_.before, &cells_.steady_time, &cells_.drift})
    values->assign(cells_.level.size(), 0);
  cells_.time_since_motion.assign(cells_.level.size(), kLongAgo);
  cells_.marks.assign(cells_.level.size(), 0);
  frames_ = 1;
}

void Scene::ignore(std::span<const Rectangle> areas) {
  ignored_.assign(areas.begin(), areas.end());
  cells_.counts.assign(grid_.count(), 1);
  const auto column_of = [this](int x) { return std::min(x / grid_.side, grid_.columns - 1); };
  const auto row_of = [this](int y) { return std::min(y / grid_.side, grid_.rows - 1); };
  for (const auto& [x, y, width, height] : areas) {
    for (int row = row_of(y); row <= row_of(y + height - 1); ++row) {
      for (int column = column_of(x); column <= column_of(x + width - 1); ++column)
        cells_.counts[row * grid_.columns + column] = 0;
    }
  }
}

// Beyond it, the picture has changed.
float Scene::most_noise() const {
  constexpr float kMostPixelNoise = 80;
  return std::max(kUsualNoise, kMostPixelNoise / static_cast<float>(grid_.side));
}

// A straight line through a sample of the cells, fitted again without those that lie far from it.
Light Scene::fit_light() const {
  constexpr int kSamples = 192, kRounds = 2;
  constexpr float kFlat = 25;  // a variance at which the background is too even to show a gain
  constexpr float kClipped = 250;
  constexpr float kOutlier = 2.5, kDeviationOfMedian = 1.4826;
  float from[kSamples], to[kSamples], misses[kSamples]{};
  int count = 0;
  for (const bool takes_marked : {false, true}) {
    constexpr uint64_t kGoldenStep = 0x9e3779b9;
    for (uint32_t draw = 0; draw < 2 * kSamples && count < (takes_marked ? kSamples / 4 : kSamples); ++draw) {
      const size_t cell = (draw * kGoldenStep & UINT32_MAX) * cells_.level.size() >> 32;
      from[count] = cells_.background[cell];
      to[count] = cells_.level[cell];
      count += cells_.counts[cell] > 0 &&
               (takes_marked || (!cells_.marks[cell] && std::max(from[count], to[count]) < kClipped));
    }
  }
  Light light;
  for (int round = 0; count > 0 && round < kRounds; ++round) {
    float weights = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (int index = 0; index < count; ++index) {
      const float weight = misses[index] <= kOutlier * light.noise ? 1 : 0;
      weights += weight;
      x += weight * from[index];
      y += weight * to[index];
      xx += weight * from[index] * from[index];
      xy += weight * from[index] * to[index];
      yy += weight * to[index] * to[index];
    }
    x /= weights;
    y /= weights;
    light.gain = std::max((xy / weights - x * y + kFlat) / (xx / weights - x * x + kFlat), 0.0F);
    light.offset = y - light.gain * x;
    for (int index = 0; index < count; ++index)
      misses[index] = std::abs(to[index] - light.gain * from[index] - light.offset);
    float sorted[kSamples];
    std::copy_n(misses, count, sorted);
    std::nth_element(sorted, sorted + count / 2, sorted + count);
    light.noise = kDeviationOfMedian * sorted[count / 2];
    light.is_unrelated =
        light.noise > most_noise() && square(light.noise) > (yy / weights - y * y) / 4 + kFlat * 4;
  }
  return light;
}

Scene::Patch Scene::measure(std::span<const Run> runs) const {
  Patch patch{runs};
  for_each_cell(runs, grid_, [&](int cell, int, int) {
    const float now = cells_.now[cell], before = cells_.before[cell];
    ++patch.cells;
    patch.now_energy += now * now;
    patch.before_energy += before * before;
    patch.shared_energy += now * before;
    patch.now_sum += std::abs(now);
    patch.before_sum += std::abs(before);
    patch.time_since_motion = std::min(patch.time_since_motion, cells_.time_since_motion[cell]);
  });
  return patch;
}

// Of the change that these shares of the two patterns give. Light adds to a cell's neighbours about as much
// as to the cell itself, or as great a part of their brightness.
void Scene::find_edges(Patch& patch, float now_share, float before_share) const {
  constexpr int kReach = 2;
  constexpr float kSharp = 0.3, kLeastStep = 0.75, kDarkest = 8;
  const auto change_at = [&](int cell) {
    return now_share * cells_.now[cell] + before_share * cells_.before[cell];
  };
  const auto brightness_at = [&](int cell) { return cells_.background[cell] + kDarkest; };
  const Cells::Values& shown = patch.is_gone() ? cells_.before : cells_.now;
  const int enough = 2 + patch.cells / 256;
  for_each_cell(patch.runs, grid_, [&](int cell, int row, int column) {
    if (patch.edge_cells >= enough && patch.edges.holds(row, column)) return;
    const float change = change_at(cell);
    const float pattern = std::max(std::abs(cells_.now[cell]), std::abs(cells_.before[cell]));
    if (std::abs(change) <= std::max(cells_.limit[cell], kLightTolerance * pattern)) return;
    const auto stands_out = [&](int place, int places, int step) {
      const int one = cell - std::min(kReach, place) * step,
                other = cell + std::min(kReach, places - 1 - place) * step;
      const float share = brightness_at(cell) / (brightness_at(one) + brightness_at(other));
      const auto is_sharp = [&](float own, float first, float second) {
        const float beside = first + second,
                    largest = std::max({std::abs(own), std::abs(first), std::abs(second)});
        return std::min(std::abs(own - beside / 2), std::abs(own - beside * share)) >
               std::max(kLeastStep * cells_.limit[cell], kSharp * largest);
      };
      return is_sharp(change, change_at(one), change_at(other)) &&
             is_sharp(shown[cell], shown[one], shown[other]);
    };
    if (!stands_out(column, grid_.columns, 1) && !stands_out(row, grid_.rows, grid_.columns)) return;
    patch.edges.add(row, column, column + 1);
    ++patch.edge_cells;
  });
  if (patch.edge_cells < enough) patch.edges = {};
}

Scene::Findings Scene::judge(double min_size) {
  constexpr double kOverhang = 0.2;  // a thing seldom lies on the grid
  const double least_area = std::max(std::pow(std::sqrt(min_size * grid_.count()) + kOverhang, 2), 1.0);
  Findings findings;
  std::vector<Patch> arrivals;
  bool has_departure = false;
  const auto report = [&](const Patch& patch, bool moves) {
    // A huge patch is mostly light, within which something moves.
    Bounds bounds = patch.edges;
    if (patch.cells < grid_.count() / 4) {
      bounds = {};
      for_each_cell(patch.runs, grid_, [&](int cell, int row, int column) {
        if (std::abs(cells_.now[cell]) > cells_.limit[cell]) bounds.add(row, column, column + 1);
      });
    }
    if (!bounds.empty()) findings.areas.push_back(bounds.in_pixels(grid_));
    if (moves)
      for_each_cell(patch.runs, grid_, [&](int cell, int, int) { cells_.time_since_motion[cell] = 0; });
    findings.moves |= moves;
  };

  for (const std::span<const Run> runs : patches_.find(cells_.marks, grid_)) {
    Patch patch = measure(runs);
    bool moves = false;
    if (patch.area() >= least_area) {
      // What is left when each pattern has explained as much of the other as it can.
      const float angle = std::atan2(2 * patch.shared_energy, patch.now_energy - patch.before_energy) / 2;
      const float scale = 1 / std::max(std::abs(std::sin(angle)), std::abs(std::cos(angle)));
      find_edges(patch, scale * std::sin(angle), -scale * std::cos(angle));
      moves = !patch.edges.empty();
      if (moves || patch.time_since_motion < kAfterglow) report(patch, moves);
      if (!moves && (patch.is_gone() || patch.is_new())) {
        patch.edge_cells = 0;
        find_edges(patch, 1, -1);
        has_departure |= !patch.edges.empty() && patch.is_gone();
        if (!patch.edges.empty() && patch.is_new()) arrivals.push_back(patch);
      }
    }
    if (moves || patch.is_gone() || patch.now_energy > 2 * patch.before_energy) renewed_.push_back(runs);
  }
  // At a low frame rate, a thing leaves one place and shows up in another.
  for (const Patch& patch : arrivals) {
    if (has_departure && patch.time_since_motion >= kAfterglow) report(patch, true);
  }
  for (const std::span<const Run> runs : renewed_)
    for_each_cell(runs, grid_, [&](int cell, int, int) { cells_.before[cell] = cells_.now[cell]; });
  renewed_.clear();
  return findings;
}

}  // namespace cudaimage::motion
