#pragma once

#include <span>
#include <vector>

#include "kernels/motion/brightness.hpp"

namespace cudaimage::motion {

// Marked cells side by side.
struct Run {
  int row, begin, end;  // the last two are columns
  int patch;
};

// Finds the groups of marked cells that touch each other, if only at a corner.
class Patches {
 public:
  // A mark is 0 or 1. The result holds until the next call.
  const std::vector<std::span<const Run>>& find(std::span<const uint8_t> marks, const Grid& grid);

 private:
  int root_of(int run);

  std::vector<Run> runs_, sorted_;
  std::vector<int> places_;
  std::vector<std::span<const Run>> patches_;
};

}  // namespace cudaimage::motion
