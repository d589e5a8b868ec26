#include "kernels/mask/mask.hpp"

#include <algorithm>
#include <vector>

#include "kernels/core/arguments.hpp"
#include "kernels/mask/pixelate.hpp"

namespace cudaimage {
namespace {

struct Span {
  int start = 0, length = 0;
};

Span covering(int start, int length, int grid, int whole) {
  const int64_t begin = std::max(start, 0), end = std::min<int64_t>(int64_t{start} + length, whole);
  if (begin >= end) return {};
  const auto first = static_cast<int>(begin / grid * grid);
  return {first, static_cast<int>(std::min<int64_t>(round_up<int64_t>(end, grid), whole)) - first};
}

// The areas start on even rows.
std::vector<Rectangle> in_field(std::vector<Rectangle> areas, Field field) {
  for (Rectangle& area : areas) {
    area.y /= 2;
    area.height = (area.height + (field == Field::Top ? 1 : 0)) / 2;
  }
  std::erase_if(areas, [](const Rectangle& area) { return area.height == 0; });
  return areas;
}

}  // namespace

Rectangle mask_cell(Format format, int height, const MaskSettings& settings) {
  check_range("a mask's block", settings.block, kMinMaskBlock, kMaxMaskBlock);
  const ComponentInfo& chroma = format_info(format).components[1];
  const int side = settings.mode == MaskMode::Solid ? 1 : settings.block;
  return {0, 0, round_up(side, 1 << chroma.shift_x),
          round_up(side, (settings.interlaced && height > 1 ? 2 : 1) << chroma.shift_y)};
}

void mask(const ImageView& image, std::span<const Rectangle> regions, const MaskSettings& settings,
          Workspace& workspace) {
  check_layout("picture to mask", image, kFilterFormats);
  const Rectangle block = mask_cell(image.format, image.height, settings);
  const Rectangle grid = mask_cell(image.format, image.height, {.interlaced = settings.interlaced});
  std::vector<Rectangle> areas;
  for (const Rectangle& region : regions) {
    const Span columns = covering(region.x, region.width, grid.width, image.width);
    const Span rows = covering(region.y, region.height, grid.height, image.height);
    if (columns.length > 0 && rows.length > 0)
      areas.push_back({columns.start, rows.start, columns.length, rows.length});
  }
  if (settings.mode == MaskMode::Solid) return fill_areas(image, areas, settings.color, workspace);

  if (!settings.interlaced || image.height == 1)
    return pixelate(image, areas, block.width, block.height, workspace.stream());
  for (const Field field : {Field::Bottom, Field::Top})
    pixelate(image.field(field), in_field(areas, field), block.width, block.height / 2, workspace.stream());
}

}  // namespace cudaimage
