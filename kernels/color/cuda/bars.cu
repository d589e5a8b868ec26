#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/color/bars.hpp"
#include "kernels/runtime/kernel.cuh"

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

CUDAIMAGE_HOST_DEVICE void fill_word(uint8_t* row, int bytes, const uint32_t* pattern, int word) {
  uint8_t* to = row + word * kBytesPerThread;
  const uint32_t value = pattern[word % (kPatternBytes / 4)];
  const int remaining = bytes - word * kBytesPerThread;
  if (remaining >= kBytesPerThread && is_aligned(to, kBytesPerThread)) {
    *reinterpret_cast<uint32_t*>(to) = value;
    return;
  }
  for (int byte = 0; byte < kBytesPerThread && byte < remaining; ++byte) {
    to[byte] = static_cast<uint8_t>(value >> 8 * byte);
  }
}

struct BarsStage : Stage<kThreads> {
  __device__ static void run(const Bars& bars) {
    const Bar& bar = bars.bars[blockIdx.y];
    const int index = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
    const int row = index / threads_per_row(bar);
    if (row < bar.rows)
      fill_word(bar.data + row * bar.stride, bar.bytes, bar.pattern, index % threads_per_row(bar));
  }
};

// A few rows of a bar. The hundreds of areas of a polygon go as a list of these, one for each thread block.
struct alignas(16) Strip {
  uint8_t* data;
  int bytes;
  int16_t rows, plane;
};

struct StripsStage : Stage<kThreads> {
  __device__ static void run(const Bars& planes, const Strip* strips) {
    __shared__ Strip strip;  // the list is in host memory
    if (threadIdx.x == 0) strip = strips[blockIdx.x];
    __syncthreads();
    const Bar& plane = planes.bars[strip.plane];
    const int words = divide_up(strip.bytes, kBytesPerThread);
    for (int index = static_cast<int>(threadIdx.x); index < words * strip.rows; index += kThreads)
      fill_word(strip.data + index / words * plane.stride, strip.bytes, plane.pattern, index % words);
  }
};

// The value of each component.
using Pixel = std::array<int, kMaxComponents>;
constexpr int kAlpha = 3;

Pixel pixel_of(uint32_t color, const ImageView& image) {
  const FormatInfo& info = image.info();
  const auto channel = [&](int byte) { return static_cast<double>(color >> 8 * byte & 0xff); };
  const AffineMap map = color_map({ColorModel::Rgb, {}}, {info.model, image.colorimetry, info.depth.bits});
  const int white = info.depth.white();
  Pixel pixel{0, 0, 0, info.has_alpha ? static_cast<int>(channel(3)) * (white / 255) : white};
  for (int index = 0; index < kAlpha; ++index) {
    const auto& [red, green, blue, offset] = map[index];
    const double value = red * channel(2) + green * channel(1) + blue * channel(0) + offset;
    pixel[index] = clamp(static_cast<int>(value + 0.5), 0, white);
  }
  return pixel;
}

Bar make_bar(const ImageView& area, int plane, const Pixel& pixel) {
  Bar bar{area.planes[plane].data,
          area.planes[plane].stride,
          static_cast<int>(area.row_bytes(plane)),
          area.rows(plane),
          {}};
  const FormatInfo& info = area.info();
  for (int index = 0; index < info.component_count; ++index) {
    const ComponentInfo& part = info.components[index];
    if (part.plane != plane) continue;
    const int value = pixel[index] << info.depth.shift;
    for (int byte = part.offset; byte < kPatternBytes; byte += part.step) {
      std::memcpy(reinterpret_cast<uint8_t*>(bar.pattern) + byte, &value, info.sample_bytes);
    }
  }
  return bar;
}

void fill_on_host(const Bar& bar) {
  for (int word = 0; word < threads_per_row(bar); ++word) fill_word(bar.data, bar.bytes, bar.pattern, word);
  for (int row = 1; row < bar.rows; ++row) std::memcpy(bar.data + row * bar.stride, bar.data, bar.bytes);
}

void fill(const Bars& bars, Workspace& workspace) {
  if (!workspace.stream().on_gpu()) {
    std::for_each_n(bars.bars, bars.count, fill_on_host);
    return;
  }
  int threads = 0;
  for (const Bar& bar : bars.bars) threads = std::max(threads, threads_per_row(bar) * bar.rows);
  launch(workspace.stream(), kernel_of<BarsStage>(),
         {dim3(divide_up(threads, kThreads), bars.count), kThreads}, bars);
}

void fill_strips(const Pixel& pixel, const ImageView& image, std::span<const Rectangle> areas,
                 Stream& stream) {
  constexpr int kStripRows = 16;
  const auto planes = static_cast<int16_t>(image.info().plane_count);
  Bars whole{};
  for (int plane = 0; plane < planes; ++plane) whole.bars[plane] = make_bar(image, plane, pixel);
  size_t most = 0;
  for (const Rectangle& area : areas) most += size_t(planes) * divide_up(area.height, kStripRows);
  const PooledBuffer list = stream.pool().take(Memory::Pinned, most * sizeof(Strip));
  stream.hold(list);
  unsigned count = 0;
  for (const Rectangle& area : areas) {
    if (area.width == 0 || area.height == 0) continue;
    const ImageView part = image.crop(area);
    for (int16_t plane = 0; plane < planes; ++plane) {
      const int bytes = static_cast<int>(part.row_bytes(plane)), rows = part.rows(plane);
      for (int row = 0; row < rows; row += kStripRows) {
        list->as<Strip>()[count++] = {part.planes[plane].data + row * part.planes[plane].stride, bytes,
                                      static_cast<int16_t>(std::min(rows - row, kStripRows)), plane};
      }
    }
  }
  if (count > 0) launch(stream, kernel_of<StripsStage>(), {count, kThreads}, whole, list->as<const Strip>());
}

void fill_with(const Pixel& pixel, const ImageView& image, std::span<const Rectangle> areas,
               Workspace& workspace) {
  const int planes = image.info().plane_count;
  Bars bars{};
  if (workspace.stream().on_gpu() && areas.size() * planes > 2 * std::size(bars.bars))
    return fill_strips(pixel, image, areas, workspace.stream());
  for (const Rectangle& area : areas) {
    if (area.width == 0 || area.height == 0) continue;
    if (bars.count + planes > std::size(bars.bars)) fill(std::exchange(bars, {}), workspace);
    const ImageView part = image.crop(area);
    for (int plane = 0; plane < planes; ++plane) bars.bars[bars.count++] = make_bar(part, plane, pixel);
  }
  if (bars.count > 0) fill(bars, workspace);
}

}  // namespace

void fill_areas(const ImageView& image, std::span<const Rectangle> areas, uint32_t color,
                Workspace& workspace) {
  fill_with(pixel_of(color, image), image, areas, workspace);
}

void fill_bars(const ImageView& image, const Rectangle& content, uint32_t color, Workspace& workspace) {
  if (content.width == image.width && content.height == image.height) return;
  const int right = content.x + content.width;
  const int bottom = content.y + content.height;
  const Rectangle sides[kSides] = {{0, 0, image.width, content.y},
                                   {0, bottom, image.width, image.height - bottom},
                                   {0, content.y, content.x, content.height},
                                   {right, content.y, image.width - right, content.height}};
  fill_areas(image, sides, color, workspace);
}

void fill_grey(const ImageView& image, Workspace& workspace) {
  const Depth& depth = image.info().depth;
  const int grey = 1 << (depth.bits - 1);
  const Rectangle whole{0, 0, image.width, image.height};
  fill_with({grey, grey, grey, depth.white()}, image, {&whole, 1}, workspace);
}

}  // namespace cudaimage
