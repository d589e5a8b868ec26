#include "kernels/core/grid.hpp"

#include <gtest/gtest.h>

#include <random>

namespace cudaimage::test {
namespace {

// Exactly as large as its elements need, so that a sanitizer sees any access beyond them.
struct Elements {
  // `way` has a bit each for swapped axes, mirrored columns and mirrored rows.
  Elements(int width, int height, int bytes, int spacing, int way, std::mt19937& random) {
    const ptrdiff_t step = bytes * spacing, pitch = step * (way & 1 ? height : width) + random() % 3;
    const ptrdiff_t across = way & 1 ? pitch : step, down = way & 1 ? step : pitch;
    memory.resize(across * (width - 1) + down * (height - 1) + bytes);
    std::ranges::generate(memory, std::ref(random));
    grid = {memory.data() + (way & 2 ? across * (width - 1) : 0) + (way & 4 ? down * (height - 1) : 0),
            way & 2 ? -across : across, way & 4 ? -down : down};
  }

  std::vector<uint8_t> memory;
  TargetGrid grid{};
};

TEST(Grid, CopiesEachElementToItsPlaceAndTouchesNothingElse) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto side = [&] { return static_cast<int>(1 + random() % (random() % 4 == 0 ? 3 : 90)); };
    const auto spacing = [&] { return static_cast<int>(random() % 3 == 0 ? 2 + random() % 3 : 1); };
    const int width = side(), height = side(), bytes = std::array{1, 2, 3, 4, 8}[round % 5];
    const Elements from(width, height, bytes, spacing(), round / 5 % 8, random);
    const Elements to(width, height, bytes, spacing(), round / 40 % 8, random);
    std::vector<uint8_t> expected = to.memory;
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x)
        std::copy_n(from.grid.at(x, y), bytes, &expected[to.grid.at(x, y) - to.memory.data()]);
    }
    copy_grid(to.grid, from.grid, width, height, bytes);
    ASSERT_TRUE(to.memory == expected) << "round " << round;
  }
}

}  // namespace
}  // namespace cudaimage::test
