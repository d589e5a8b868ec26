#include "kernels/mask/mask.hpp"

#include <gtest/gtest.h>

#include <map>

#include "tests/support/backend.hpp"
#include "tests/support/reference_scale.hpp"

namespace cudaimage::test {
namespace {

// One region, a sample at a time. A sample is hidden if the cell of the grid that it lies in meets the
// region.
void naive_mask(const ImageView& image, const Rectangle& region, const MaskSettings& settings,
                const ImageView& color) {
  const FormatInfo& info = image.info();
  const int fields = settings.interlaced && image.height > 1 ? 2 : 1;
  const int grid_x = 1 << info.components[1].shift_x, grid_y = fields << info.components[1].shift_y;
  const int left = std::max(region.x, 0), right = std::min(region.x + region.width, image.width);
  const int top = std::max(region.y, 0), bottom = std::min(region.y + region.height, image.height);
  if (left >= right || top >= bottom) return;
  for (int component = 0; component < info.component_count; ++component) {
    const ComponentInfo& part = info.components[component];
    std::map<std::array<int, 3>, std::vector<std::pair<int, int>>> blocks;
    for (int y = 0; y < image.component(component).height; ++y) {
      for (int x = 0; x < image.component(component).width; ++x) {
        const int column = (x << part.shift_x) / grid_x - left / grid_x;
        const int row = (y << part.shift_y) / grid_y - top / grid_y;
        if (column < 0 || column > (right - 1) / grid_x - left / grid_x) continue;
        if (row < 0 || row > (bottom - 1) / grid_y - top / grid_y) continue;
        blocks[{column / divide_up(settings.block, grid_x), row / divide_up(settings.block, grid_y),
                y % fields}]
            .emplace_back(x, y);
      }
    }
    for (const auto& [block, samples] : blocks) {
      double sum = 0;
      for (const auto& [x, y] : samples) sum += sample(image, component, x, y);
      const int value = settings.mode == MaskMode::Solid
                            ? sample(color, component, 0, 0)
                            : static_cast<int>(std::lround(sum / samples.size()));
      for (const auto& [x, y] : samples) set_sample(image, component, x, y, value);
    }
  }
}

class Mask : public testing::Test {
 protected:
  Picture masked(const Picture& input, std::span<const Rectangle> regions, const MaskSettings& settings) {
    BackendPicture picture(input, workspace_.stream());
    mask(picture.view(), regions, settings, workspace_);
    return picture.download();
  }

  Picture flat(Format format, uint32_t color, const Colorimetry& colorimetry = {}) {
    const Rectangle whole{0, 0, 4, 4};
    return masked(noise_picture(random_, format, 4, 4, colorimetry), {&whole, 1}, {.color = color});
  }

  void expect_naive_result(const Picture& picture, const std::vector<Rectangle>& regions,
                           const MaskSettings& settings) {
    const ImageView source = picture.view();
    const Picture expected = repeated(source, source.width, source.height);
    const ImageView view = expected.view();
    const Picture actual = masked(picture, regions, settings), color = flat(view.format, settings.color);
    for (const Rectangle& region : regions) naive_mask(view, region, settings, color.view());
    EXPECT_EQ(difference(actual.view(), view), "")
        << view.info().name << ' ' << view.width << 'x' << view.height << ", block " << settings.block
        << (settings.interlaced ? ", interlaced" : "");
    EXPECT_TRUE(actual.padding_intact());
  }

  int between(int low, int high) { return random_int(random_, low, high); }

  Random random_{1};
  Workspace workspace_{backend()};
};

TEST_F(Mask, HidesOverlappingRegionsInEveryFormat) {
  for (const Format format : kFilterFormats) {
    for (int round = 0; round < 4; ++round) {
      const int width = between(1, 40), height = between(1, 30);
      std::vector<Rectangle> regions(between(1, 6));
      for (Rectangle& region : regions)
        region = {between(-5, width), between(-5, height), between(0, 25), between(0, 25)};
      expect_naive_result(noise_picture(random_, format, width, height), regions,
                          {round % 2 ? MaskMode::Pixelate : MaskMode::Solid, static_cast<uint32_t>(random_()),
                           between(2, 12), round >= 2});
    }
  }
}

TEST_F(Mask, TakesMoreRegionsThanOneLaunchDoes) {
  std::vector<Rectangle> regions(40);
  for (int index = 0; index < 40; ++index) regions[index] = {index % 8 * 6, index / 8 * 6, 4, 4};
  for (const MaskMode mode : {MaskMode::Solid, MaskMode::Pixelate})
    expect_naive_result(noise_picture(random_, Format::NV12, 48, 30), regions, {.mode = mode, .block = 2});
}

TEST_F(Mask, TakesLargeBlocks) {
  expect_naive_result(noise_picture(random_, Format::P010_10LE, 90, 70), {{3, 1, 85, 69}},
                      {.mode = MaskMode::Pixelate, .block = 40});
  // The sum of this block does not fit into 32 bits.
  const Picture bright = painted(Format::GRAY16_LE, 300, 300, [](int, int x, int) { return 65535 - x % 3; });
  expect_naive_result(bright, {{0, 0, 300, 300}}, {.mode = MaskMode::Pixelate, .block = kMaxMaskBlock});
}

TEST_F(Mask, TheColourIsConvertedToTheFormat) {
  constexpr std::array kOrange = {0xe0, 0x70, 0x10, 0x80};
  for (const Format format : kFilterFormats) {
    const Picture orange = painted(format_info(format).has_alpha ? Format::RGBA : Format::RGB, 4, 4,
                                   [&](int component, int, int) { return kOrange[component]; });
    for (const Colorimetry& colorimetry : {Colorimetry{}, Colorimetry{ColorMatrix::Bt709, false}}) {
      EXPECT_EQ(difference(flat(format, 0x80e07010, colorimetry).view(),
                           reference_convert(orange.view(), format, colorimetry).view()),
                "")
          << format_info(format).name;
    }
  }
}

TEST_F(Mask, LeavesNoCopyOfTheLastPixelInAnOddPair) {
  Picture picture = painted(Format::YUY2, 3, 1, [](int, int x, int) { return 100 * x; });
  uint8_t* const spare = picture.view().component(0).at(3, 0);
  *spare = 200;
  const Rectangle whole{0, 0, 3, 1};
  const Picture result = masked(picture, {&whole, 1}, {MaskMode::Pixelate});
  EXPECT_EQ(*result.view().component(0).at(3, 0), 100);
}

}  // namespace
}  // namespace cudaimage::test
