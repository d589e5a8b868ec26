#include <algorithm>
#include <cstring>

#include "kernels/color/bars.hpp"
#include "kernels/runtime/launch.hpp"

namespace cudaimage {
namespace {

constexpr int kThreads = 256;
constexpr int kBytesPerThread = 4;
constexpr int kSides = 4;
constexpr int kPatternBytes = 24;  // whole pixels in every format

// A rectangle of bytes in one plane, which starts with a pixel.
struct Bar {
  uint8_t* data;
  ptrdiff_t stride;
  int bytes, rows;
  uint32_t pattern[kPatternBytes / 4];
};

struct Bars {
  Bar bars[kSides * kMaxPlanes];
  unsigned count;
};

CUDAIMAGE_HOST_DEVICE int threads_per_row(const Bar& bar) { return divide_up(bar.bytes, kBytesPerThread); }

CUDAIMAGE_HOST_DEVICE void fill_word(const Bar& bar, int word, int row) {
  uint8_t* to = bar.data + row * bar.stride + word * kBytesPerThread;
  const uint32_t value = bar.pattern[word % (kPatternBytes / 4)];
  const int remaining = bar.bytes - word * kBytesPerThread;
  if (remaining >= kBytesPerThread && is_aligned(to, kBytesPerThread)) {
    *reinterpret_cast<uint32_t*>(to) = value;
    return;
  }
  for (int byte = 0; byte < kBytesPerThread && byte < remaining; ++byte) {
    to[byte] = static_cast<uint8_t>(value >> 8 * byte);
  }
}

__global__ void __launch_bounds__(kThreads) bars_kernel(const __grid_constant__ Bars bars) {
  const Bar& bar = bars.bars[blockIdx.y];
  const int index = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const int row = index / threads_per_row(bar);
  if (row < bar.rows) fill_word(bar, index % threads_per_row(bar), row);
}

enum class Shade { Black, Grey };

Bar make_bar(const ImageView& area, int plane, Shade shade) {
  constexpr int kAlpha = 3;
  Bar bar{area.planes[plane].data,
          area.planes[plane].stride,
          static_cast<int>(area.row_bytes(plane)),
          area.rows(plane),
          {}};
  for (int index = 0; index < area.info().component_count; ++index) {
    const ComponentInfo& part = area.info().components[index];
    if (part.plane != plane) continue;
    const Depth& depth = area.info().depth;
    const int color = shade == Shade::Black ? area.black(index) : 1 << (depth.bits + depth.shift - 1);
    const int value = index == kAlpha ? depth.white() : color;
    for (int byte = part.offset; byte < kPatternBytes; byte += part.step) {
      std::memcpy(reinterpret_cast<uint8_t*>(bar.pattern) + byte, &value, area.info().sample_bytes);
    }
  }
  return bar;
}

Bars bars_around(const ImageView& image, const Rectangle& content) {
  const int right = content.x + content.width;
  const int bottom = content.y + content.height;
  const Rectangle sides[kSides] = {{0, 0, image.width, content.y},
                                   {0, bottom, image.width, image.height - bottom},
                                   {0, content.y, content.x, content.height},
                                   {right, content.y, image.width - right, content.height}};
  Bars bars{};
  for (const Rectangle& side : sides) {
    if (side.width == 0 || side.height == 0) continue;
    for (int plane = 0; plane < image.info().plane_count; ++plane) {
      bars.bars[bars.count++] = make_bar(image.crop(side), plane, Shade::Black);
    }
  }
  return bars;
}

void fill_on_host(const Bar& bar) {
  for (int word = 0; word < threads_per_row(bar); ++word) fill_word(bar, word, 0);
  for (int row = 1; row < bar.rows; ++row) std::memcpy(bar.data + row * bar.stride, bar.data, bar.bytes);
}

void fill(const Bars& bars, Workspace& workspace) {
  if (!workspace.stream().on_gpu()) {
    std::for_each_n(bars.bars, bars.count, fill_on_host);
    return;
  }
  int threads = 0;
  for (const Bar& bar : bars.bars) threads = std::max(threads, threads_per_row(bar) * bar.rows);
  launch(workspace.stream(), bars_kernel, {dim3(divide_up(threads, kThreads), bars.count), kThreads}, bars);
}

}  // namespace

void fill_bars(const ImageView& image, const Rectangle& content, Workspace& workspace) {
  if (content.width != image.width || content.height != image.height)
    fill(bars_around(image, content), workspace);
}

void fill_grey(const ImageView& image, Workspace& workspace) {
  Bars planes{};
  for (int plane = 0; plane < image.info().plane_count; ++plane)
    planes.bars[planes.count++] = make_bar(image, plane, Shade::Grey);
  fill(planes, workspace);
}

}  // namespace cudaimage
