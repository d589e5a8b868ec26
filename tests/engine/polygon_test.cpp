#include <cmath>
#include <numbers>

#include "tests/engine/library.hpp"

namespace cudaimage::test {
namespace {

// Sutherland and Hodgman's clipping, and the shoelace formula. The polygon's edges do not cross.
double shared_area(Polygon corners, const Rectangle& box, int width, int height) {
  for (Corner& corner : corners) corner = {corner.x * width, corner.y * height};
  for (int side = 0; side < 4; ++side) {
    const auto depth = [&](const Corner& at) {
      return std::array{at.x - box.x, box.x + box.width - at.x, at.y - box.y,
                        box.y + box.height - at.y}[side];
    };
    Polygon kept;
    for (size_t index = 0; index < corners.size(); ++index) {
      const Corner &from = corners[index], &to = corners[(index + 1) % corners.size()];
      if (depth(from) >= 0) kept.push_back(from);
      if ((depth(from) >= 0) == (depth(to) >= 0)) continue;
      const double share = depth(from) / (depth(from) - depth(to));
      kept.push_back({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)});
    }
    corners = kept;
  }
  double twice = 0;
  for (size_t index = 0; index < corners.size(); ++index) {
    const Corner &from = corners[index], &to = corners[(index + 1) % corners.size()];
    twice += (from.x - box.x) * (to.y - box.y) - (to.x - box.x) * (from.y - box.y);
  }
  return std::abs(twice) / 2;
}

class Polygons : public Library {
 protected:
  // Around the middle, with spikes.
  Polygon star(int corners) {
    Polygon polygon;
    for (int index = 0; index < corners; ++index) {
      const double angle = 2 * std::numbers::pi * (index + random_int(random_, 0, 400) / 1000.0) / corners;
      const double radius = random_int(random_, 10, 499) / 1000.0;
      polygon.push_back({0.5 + radius * std::cos(angle), 0.5 + radius * std::sin(angle)});
    }
    return polygon;
  }

  Picture masked_white(const std::vector<Polygon>& polygons, int width, int height) {
    const Picture white = painted(Format::GRAY8, width, height, [](int, int, int) { return 255; });
    return downloaded(mask(wrap(white), {.polygons = polygons}));
  }
};

TEST_F(Polygons, HideExactlyTheCellsThatTheyTouch) {
  for (int round = 0; round < rounds(24); ++round) {
    const int width = random_int(random_, 1, 90), height = random_int(random_, 1, 70);
    const Format format = std::array{Format::GRAY8, Format::NV12, Format::RGB, Format::P010_10LE}[round % 4];
    const int cell = format_info(format).model == ColorModel::Yuv ? 2 : 1;
    const Polygon polygon = star(random_int(random_, 3, 30));
    const Picture picture = painted(format, width, height, [](int, int, int) { return 200; });
    const Picture result = downloaded(mask(wrap(picture), {.polygons = {polygon}}));
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        const bool is_touched =
            shared_area(polygon, {x / cell * cell, y / cell * cell, cell, cell}, width, height) > 1e-11;
        ASSERT_EQ(sample(result.view(), 0, x, y), is_touched ? 0 : 200) << round << ": " << x << ", " << y;
        if (format == Format::GRAY8) continue;
        ASSERT_EQ(sample(result.view(), 2, x / cell, y / cell) != 200, is_touched);
      }
    }
    EXPECT_TRUE(result.padding_intact());
  }
}

TEST_F(Polygons, PixelateWholeBlocks) {
  constexpr int kSide = 64, kBlock = 8;
  const Polygon polygon = star(7);
  const Picture stripes = painted(Format::GRAY8, kSide, kSide, [](int, int x, int) { return x % 2 * 200; });
  const Picture result =
      downloaded(mask(wrap(stripes), {.mode = MaskMode::Pixelate, .block = kBlock, .polygons = {polygon}}));
  const Picture expected = painted(Format::GRAY8, kSide, kSide, [&](int, int x, int y) {
    const Rectangle block{x / kBlock * kBlock, y / kBlock * kBlock, kBlock, kBlock};
    return shared_area(polygon, block, kSide, kSide) > 1e-11 ? 100 : x % 2 * 200;
  });
  EXPECT_EQ(difference(result.view(), expected.view()), "");
}

TEST_F(Polygons, OnTheGridHideNoMoreThanARegion) {
  const Picture result = masked_white({{{0.1, 0.3}, {0.7, 0.3}, {0.7, 1}, {0.1, 1}}}, 30, 10);
  const Picture expected =
      painted(Format::GRAY8, 30, 10, [](int, int x, int y) { return x >= 3 && x < 21 && y >= 3 ? 0 : 255; });
  EXPECT_EQ(difference(result.view(), expected.view()), "");
}

TEST_F(Polygons, WhoseEdgesCrossHideAllThatTheyEnclose) {
  const Polygon pentagram = {{0.5, 0}, {0.8, 1}, {0, 0.35}, {1, 0.35}, {0.2, 1}};
  EXPECT_EQ(sample(masked_white({pentagram}, 40, 40).view(), 0, 20, 20), 0);
  const Picture bow_tie = masked_white({{{0, 0}, {1, 1}, {1, 0}, {0, 1}}}, 40, 40);
  EXPECT_EQ(sample(bow_tie.view(), 0, 3, 20), 0);
  EXPECT_EQ(sample(bow_tie.view(), 0, 36, 20), 0);
  EXPECT_EQ(sample(bow_tie.view(), 0, 20, 3), 255);
}

TEST_F(Polygons, ThatHideNothingAreRefused) {
  const std::pair<Polygon, std::string> cases[] = {{{{0, 0}, {1, 1}}, "fewer than three"},
                                                   {{{0, 0}, {0.3, 0.3}, {1, 1}}, "hides nothing"},
                                                   {{{0, 0}, {10, 0}, {0, 10}}, "fractions"},
                                                   {{{0, 0}, {1, 0}, {0, NAN}}, "fractions"},
                                                   {star(1001), "more than 1,000"}};
  const Image image = wrap(Picture(Format::GRAY8, 8, 8));
  for (const auto& [polygon, cause] : cases)
    EXPECT_NE(mask(image, {.polygons = {polygon}}).error().find(cause), std::string::npos) << cause;
}

}  // namespace
}  // namespace cudaimage::test
