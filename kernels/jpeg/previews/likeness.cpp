#include "kernels/jpeg/previews/likeness.hpp"

#include <cstdlib>

#include "kernels/downscale/downscale.hpp"
#include "kernels/jpeg/decode/decode.hpp"

namespace cudaimage::jpeg {
namespace {

constexpr int kCells = 12;

// The mean colours of a grid of cells.
using Sketch = std::array<uint8_t, size_t{3} * kCells * kCells>;

// One for each area.
std::vector<Sketch> sketches_of(const FileView& file, std::initializer_list<Rectangle> areas,
                                Workspace& workspace) {
  Stream& stream = workspace.stream();
  const auto reserve = [&](const ImageLayout& layout) {
    const PooledBuffer memory = stream.pool().take(stream.image_memory(), layout.size);
    return std::pair(memory, layout.view(memory->data()));
  };
  const auto [large, picture] =
      reserve(ImageLayout::aligned(Format::RGB, file.header.width, file.header.height));
  const auto [small, cells] = reserve(ImageLayout::aligned(Format::RGB, kCells, kCells, 1));
  stream.hold(large);
  decode(file.header, file.bytes, picture, {}, workspace);
  std::vector<Sketch> sketches;
  Downscaler downscaler;
  for (const Rectangle& area : areas) {
    stream.hold(large);
    stream.hold(small);
    downscaler.run(picture, cells, {.source = area}, workspace);
    stream.copy(sketches.emplace_back().data(), small->data(), sizeof(Sketch));
    stream.synchronize();
  }
  return sketches;
}

// Another encoder and scaler move a cell by a few levels, and an edge in a tiny preview by some tens.
bool are_alike(const Sketch& first, const Sketch& second) {
  constexpr int kMostOnAverage = 8, kMost = 64;
  int sum = 0, largest = 0;
  for (size_t index = 0; index < first.size(); ++index) {
    const int difference = std::abs(first[index] - second[index]);
    sum += difference;
    largest = std::max(largest, difference);
  }
  return sum <= kMostOnAverage * std::ssize(first) && largest <= kMost;
}

Rectangle between_bars(const Header& photo, const Header& preview) {
  const auto fitted = [](int64_t side, int64_t other, int64_t photo_side, int64_t photo_other) {
    return static_cast<int>(std::clamp<int64_t>(other * photo_side / photo_other, 1, side));
  };
  const int width = fitted(preview.width, preview.height, photo.width, photo.height);
  const int height = fitted(preview.height, preview.width, photo.height, photo.width);
  return {(preview.width - width) / 2, (preview.height - height) / 2, width, height};
}

}  // namespace

Likeness likeness_of(const FileView& photo, const FileView& preview, Workspace& workspace) {
  const auto whole = [](const Header& header) { return Rectangle{0, 0, header.width, header.height}; };
  const Sketch original = sketches_of(photo, {whole(photo.header)}, workspace)[0];
  const bool same = std::ranges::any_of(
      sketches_of(preview, {whole(preview.header), between_bars(photo.header, preview.header)}, workspace),
      [&](const Sketch& sketch) { return are_alike(original, sketch); });
  if (same) return Likeness::Same;
  return std::max(preview.header.width, preview.header.height) < kSmallestFrameSide ? Likeness::Icon
                                                                                    : Likeness::Other;
}

}  // namespace cudaimage::jpeg
