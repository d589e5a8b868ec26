#include <gtest/gtest.h>

#include <set>

#include "kernels/motion/patches.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::test {
namespace {

using motion::Grid;

double naive_brightness(const ImageView& image, const Grid& grid, int column, int row) {
  const FormatInfo& info = image.info();
  const int right = column + 1 == grid.columns ? image.width : (column + 1) * grid.side;
  const int bottom = row + 1 == grid.rows ? image.height : (row + 1) * grid.side;
  double sum = 0, count = 0;
  for (int y = row * grid.side; y < bottom; ++y) {
    for (int x = column * grid.side; x < right; ++x, ++count) {
      const auto at = [&](int component) { return sample(image, component, x, y); };
      sum += info.model == ColorModel::Rgb ? (at(0) + 2.0 * at(1) + at(2)) / 4 : at(0);
    }
  }
  const double step = 1 << (info.depth.bits - 8), mean = sum / count;
  const double share = image.colorimetry.full_range ? mean / info.depth.white() : (mean / step - 16) / 219;
  return 255 * std::clamp(share, 0.0, 1.0);
}

TEST(Brightness, IsEachCellsMeanInEveryFormatAndRange) {
  Random random(1);
  Stream stream(backend());
  for (const Format format : kFilterFormats) {
    for (const bool full_range : {true, false}) {
      const int width = random_int(random, 1, full_size_run() ? 1500 : 150);
      const int height = random_int(random, 1, full_size_run() ? 700 : 14);
      const Picture picture = scene_picture(random, format, width, height, {.full_range = full_range});
      const Grid grid = Grid::fitting(width, height, 0.001);
      const Buffer means(stream.on_gpu() ? Memory::Pinned : Memory::Pageable,
                         grid.count() * sizeof(uint16_t));
      const BackendPicture frame(picture, stream);
      motion::measure_brightness(frame.view(), grid, means.as<uint16_t>(), stream);
      stream.synchronize();
      for (int cell = 0; cell < grid.count(); ++cell) {
        ASSERT_NEAR(means.as<uint16_t>()[cell] / 256.0,
                    naive_brightness(picture.view(), grid, cell % grid.columns, cell / grid.columns), 0.004)
            << format_info(format).name << ' ' << width << 'x' << height << ", cell " << cell;
      }
    }
  }
}

TEST(Brightness, CellsWiderThanAThreadBlockAreSummedWhole) {
  Stream stream(backend());
  const Picture white = painted(Format::GRAY16_LE, 1000, 130, [](int, int, int) { return 65535; });
  const Buffer means(stream.on_gpu() ? Memory::Pinned : Memory::Pageable, 2 * sizeof(uint16_t));
  const BackendPicture frame(white, stream);
  motion::measure_brightness(frame.view(), {1000, 130, 450, 2, 1}, means.as<uint16_t>(), stream);
  stream.synchronize();
  EXPECT_EQ(means.as<uint16_t>()[0], 255 * 256);
  EXPECT_EQ(means.as<uint16_t>()[1], 255 * 256);
}

using Cells = std::set<std::pair<int, int>>;

void flood(Cells& marked, Cells& patch, int column, int row) {
  if (marked.erase({column, row}) == 0) return;
  patch.insert({column, row});
  for (int step = 0; step < 9; ++step) flood(marked, patch, column + step % 3 - 1, row + step / 3 - 1);
}

TEST(Patches, AreThoseOfAFloodFill) {
  Random random(1);
  motion::Patches finder;
  for (int round = 0; round < 300; ++round) {
    const Grid grid{.columns = random_int(random, 1, 20), .rows = random_int(random, 1, 15)};
    std::vector<uint8_t> marks(grid.count());
    Cells marked;
    for (int cell = 0; cell < grid.count(); ++cell) {
      marks[cell] = random_int(random, 0, 99) < round % 100;
      if (marks[cell]) marked.insert({cell % grid.columns, cell / grid.columns});
    }
    std::multiset<Cells> expected, found;
    while (!marked.empty()) {
      Cells patch;
      flood(marked, patch, marked.begin()->first, marked.begin()->second);
      expected.insert(patch);
    }
    for (const std::span<const motion::Run> runs : finder.find(marks, grid)) {
      Cells patch;
      for (const motion::Run& run : runs) {
        for (int column = run.begin; column < run.end; ++column) patch.insert({column, run.row});
      }
      found.insert(patch);
    }
    ASSERT_EQ(found, expected) << round;
  }
}

}  // namespace
}  // namespace cudaimage::test
