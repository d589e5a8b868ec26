#include "kernels/motion/patches.hpp"

#include <cstring>
#include <utility>

namespace cudaimage::motion {
namespace {

int column_of(int mark, std::span<const uint8_t> row, int from) {
  const auto* found = static_cast<const uint8_t*>(std::memchr(row.data() + from, mark, row.size() - from));
  return static_cast<int>(found ? found - row.data() : std::ssize(row));
}

}  // namespace

int Patches::root_of(int run) {
  while (runs_[run].patch != run) run = runs_[run].patch = runs_[runs_[run].patch].patch;
  return run;
}

const std::vector<std::span<const Run>>& Patches::find(std::span<const uint8_t> marks, const Grid& grid) {
  runs_.clear();
  for (int row = 0, above = 0; row < grid.rows; ++row) {
    const std::span<const uint8_t> cells = marks.subspan(size_t{1} * row * grid.columns, grid.columns);
    const int first = static_cast<int>(runs_.size());
    for (int begin = 0, end = 0; (begin = column_of(1, cells, end)) < grid.columns;) {
      end = column_of(0, cells, begin);
      const int own = static_cast<int>(runs_.size());
      runs_.push_back({row, begin, end, own});
      while (above < first && runs_[above].end < begin) ++above;
      for (int other = above; other < first && runs_[other].begin <= end; ++other) {
        const int root = root_of(other);
        runs_[root_of(own)].patch = root;
      }
    }
    above = first;
  }

  // A counting sort by patch.
  places_.assign(runs_.size(), 0);
  for (int run = 0; run < std::ssize(runs_); ++run) ++places_[runs_[run].patch = root_of(run)];
  sorted_.resize(runs_.size());
  patches_.clear();
  for (int next = 0; int& place : places_) {
    if (place > 0) patches_.emplace_back(&sorted_[next], place);
    next += std::exchange(place, next);
  }
  for (const Run& run : runs_) sorted_[places_[run.patch]++] = run;
  return patches_;
}

}  // namespace cudaimage::motion
