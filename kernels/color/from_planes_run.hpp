// Converts one run of pixels: the work of a GPU thread. The CPU backend shares its formulas.
#pragma once

#include "kernels/color/from_planes.hpp"

namespace cudaimage::color {

struct RgbRun {
  SampleRun channels[3];
};

CUDAIMAGE_HOST_DEVICE SampleRun neutral_run() { return {{128, 128, 128, 128, 128, 128, 128, 128}}; }

CUDAIMAGE_HOST_DEVICE SampleRun transform_run(const ColorTransform& transform, int component,
                                              const RgbRun& input) {
  SampleRun result;
#pragma unroll
  for (int pixel = 0; pixel < kRunPixels; ++pixel) {
    result.samples[pixel] =
        transform.apply(component, input.channels[0].samples[pixel], input.channels[1].samples[pixel],
                        input.channels[2].samples[pixel]);
  }
  return result;
}

// As djpeg does it: files store inks inverted, so 255 is no ink.
CUDAIMAGE_HOST_DEVICE int with_black_ink(int sample, int black, bool invert) {
  const unsigned value = invert ? 255 - sample : sample;
  return static_cast<int>((value * black + 127) / 255);
}

CUDAIMAGE_HOST_DEVICE void apply_black_ink(RgbRun& rgb, const SampleRun& black, bool invert) {
#pragma unroll
  for (SampleRun& channel : rgb.channels) {
#pragma unroll
    for (int pixel = 0; pixel < kRunPixels; ++pixel) {
      channel.samples[pixel] = with_black_ink(channel.samples[pixel], black.samples[pixel], invert);
    }
  }
}

CUDAIMAGE_HOST_DEVICE RgbRun read_three_channels(const RgbSource& source, int x, int y) {
  const ColorSpace space = source.color_space;
  RgbRun rgb{{source.planes[0].run(x, y), neutral_run(), neutral_run()}};
  if (space != ColorSpace::Grey) {
    rgb.channels[1] = source.planes[1].run(x, y);
    rgb.channels[2] = source.planes[2].run(x, y);
  }
  if (space != ColorSpace::Rgb && space != ColorSpace::Cmyk) {
    rgb = {{transform_run(source.to_rgb, 0, rgb), transform_run(source.to_rgb, 1, rgb),
            transform_run(source.to_rgb, 2, rgb)}};
  }
  return rgb;
}

CUDAIMAGE_HOST_DEVICE RgbRun read_rgb(const RgbSource& source, int x, int y) {
  RgbRun rgb = read_three_channels(source, x, y);
  if (has_inks(source.color_space))
    apply_black_ink(rgb, source.planes[3].run(x, y), source.color_space == ColorSpace::Ycck);
  return rgb;
}

// Writes pixels of kBytes each, which are the low bytes of `pixels`.
template <int kBytes>
CUDAIMAGE_HOST_DEVICE void store_run(const Target& target, int x, int y, const SampleRun& pixels) {
  uint8_t* first = target.at(x, y);
  if (target.step_x == kBytes && x + kRunPixels <= target.width && is_aligned(first, sizeof(uint64_t))) {
#pragma unroll
    for (int word = 0; word < kBytes; ++word) {
      uint64_t packed = 0;
#pragma unroll
      for (int byte = 0; byte < 8; ++byte) {
        const int index = 8 * word + byte;
        packed |= uint64_t{uint8_t(pixels.samples[index / kBytes] >> 8 * (index % kBytes))} << 8 * byte;
      }
      reinterpret_cast<uint64_t*>(first)[word] = packed;
    }
    return;
  }
#pragma unroll
  for (int pixel = 0; pixel < kRunPixels; ++pixel) {
    if (x + pixel >= target.width) break;
#pragma unroll
    for (int byte = 0; byte < kBytes; ++byte)
      first[pixel * target.step_x + byte] = pixels.samples[pixel] >> 8 * byte;
  }
}

CUDAIMAGE_HOST_DEVICE uint32_t reorder_bytes(uint32_t word, uint32_t order) {
#ifdef __CUDA_ARCH__
  return __byte_perm(word, 0, order);
#else
  const auto pick = [&](int byte) { return (word >> 8 * (order >> 4 * byte & 3) & 0xFF) << 8 * byte; };
  return pick(0) | pick(1) | pick(2) | pick(3);
#endif
}

CUDAIMAGE_HOST_DEVICE void convert_rgb_run(const RgbConversion& conversion, int x, int y) {
  const RgbRun rgb = read_rgb(conversion.source, x, y);
  if (conversion.pixel_bytes == 1) {
    store_run<1>(conversion.target, x, y, rgb.channels[0]);
    store_run<1>(conversion.green, x, y, rgb.channels[1]);
    store_run<1>(conversion.blue, x, y, rgb.channels[2]);
    return;
  }
  SampleRun pixels;
#pragma unroll
  for (int pixel = 0; pixel < kRunPixels; ++pixel) {
    const uint32_t rgba = 0xFF000000U | rgb.channels[2].samples[pixel] << 16 |
                          rgb.channels[1].samples[pixel] << 8 | rgb.channels[0].samples[pixel];
    pixels.samples[pixel] = static_cast<int>(reorder_bytes(rgba, conversion.byte_order));
  }
  if (conversion.pixel_bytes == 3) {
    store_run<3>(conversion.target, x, y, pixels);
  } else {
    store_run<4>(conversion.target, x, y, pixels);
  }
}

// Of 2 to the `shift` samples.
CUDAIMAGE_HOST_DEVICE int box_mean(int sum, int shift) { return (sum + (1 << shift) / 2) >> shift; }

// The sums over the rows of a box, for the run of columns at `x`. The last row stands for those below it.
CUDAIMAGE_HOST_DEVICE SampleRun sum_box_rows(const YuvConversion& conversion, const ComponentConversion& part,
                                             int x, int box_row) {
  SampleRun sums{};
  for (int row = 0; row < part.box_height; ++row) {
    const int y = clamp(box_row * part.box_height + row - part.lag_y, 0, part.height - 1);
    const SampleRun run =
        part.input == ComponentConversion::Input::Plane
            ? part.plane.run(x, y)
            : transform_run(conversion.from_rgb, part.component, read_rgb(conversion.source, x, y));
#pragma unroll
    for (int pixel = 0; pixel < kRunPixels; ++pixel) sums.samples[pixel] += run.samples[pixel];
  }
  return sums;
}

CUDAIMAGE_HOST_DEVICE void convert_component_run(const YuvConversion& conversion,
                                                 const ComponentConversion& part, int x, int y) {
  if (part.input == ComponentConversion::Input::Neutral)
    return store_run<1>(part.target, x, y, neutral_run());
  constexpr int kHalfRun = kRunPixels / 2;
  SampleRun result{};
  int before = 0;  // the last column of the run before, for boxes that lag
  for (int half = x > 0 ? -part.lag_x : 0; half < part.box_width; ++half) {
    const int from = x * part.box_width + half * kRunPixels;
    SampleRun sums = from < part.width ? sum_box_rows(conversion, part, from, y) : SampleRun{};
    if (part.lag_x > 0) {
      const int last = sums.samples[kRunPixels - 1];
#pragma unroll
      for (int pixel = kRunPixels - 1; pixel > 0; --pixel) sums.samples[pixel] = sums.samples[pixel - 1];
      if (from > 0) sums.samples[0] = before;
      before = last;
    }
    if (part.box_width == 1) {
      result = sums;
      break;
    }
    // Each half enters at the right and pushes the other to the left: an index that varied would move
    // `result` out of the GPU's registers.
#pragma unroll
    for (int pair = 0; pair < kHalfRun; ++pair) {
      const bool has_second = from + 2 * pair + 1 < part.width + part.lag_x;
      result.samples[pair] = result.samples[kHalfRun + pair];
      result.samples[kHalfRun + pair] =
          sums.samples[2 * pair] + (has_second ? sums.samples[2 * pair + 1] : sums.samples[2 * pair]);
    }
  }
  const int shift = part.box_width / 2 + part.box_height / 2;
#pragma unroll
  for (int& sample : result.samples) sample = box_mean(sample, shift);
  store_run<1>(part.target, x, y, result);
}

}  // namespace cudaimage::color
