// From a picture's planes to its slot, with Pillow's pixels: a pass along the rows and one down the columns,
// with 8 bits between the two. The first pass makes the colours as it reads, so no full-size RGB exists.
#pragma once

#include "kernels/color/from_planes_run.hpp"
#include "kernels/downscale/filters.hpp"
#include "kernels/downscale/taps.hpp"
#include "kernels/runtime/workspace.hpp"
#include "kernels/tensor/values.hpp"

namespace cudaimage::tensor {

inline constexpr int kSampleValues = 256;

// In one direction: a part of the picture is scaled, and a part of the result goes into the slot.
struct Axis {
  int source_begin, source_length;
  int scaled_length, scaled_begin;
  int target_begin, target_length;
  int picture_length;  // the source may reach past the picture, and is black there
};

struct Placement {
  Axis across, down;
  Geometry geometry;

  // For a source that holds only this part of the picture.
  Placement within(const Rectangle& part) const;
};

// Source samples, counted from the picture's edge.
struct alignas(8) Window {
  int first, count;

  CUDAIMAGE_HOST_DEVICE int end() const { return first + count; }
};

// Sizes hardly repeat, so each picture gets its own taps, from the backend that uses them.
struct Taps {
  Axis axis;
  ScaleMethod method;
  Window* windows;
  int32_t* weights;  // tap by tap

  CUDAIMAGE_HOST_DEVICE double ratio() const {
    return static_cast<double>(axis.source_length) / axis.scaled_length;
  }
  CUDAIMAGE_HOST_DEVICE double widening() const { return ratio() > 1 ? ratio() : 1; }
  CUDAIMAGE_HOST_DEVICE double reach() const {
    return scaling::times(
        method == ScaleMethod::Area || method == ScaleMethod::Nearest ? 0.5 : scaling::filter_radius(method),
        widening());
  }
  CUDAIMAGE_HOST_DEVICE double centre(int target) const {
    return scaling::times(axis.scaled_begin + target + 0.5, ratio());
  }

  CUDAIMAGE_HOST_DEVICE Window window(int target) const {
    const int first = clamp(static_cast<int>(floor(centre(target) - reach() + 0.5)), 0, axis.source_length);
    const int end = clamp(static_cast<int>(floor(centre(target) + reach() + 0.5)), first, axis.source_length);
    return {axis.source_begin + first, end - first};
  }

  CUDAIMAGE_HOST_DEVICE Window inside_picture(const Window& whole) const {
    const int first = clamp(whole.first, 0, axis.picture_length);
    return {first, clamp(whole.end(), first, axis.picture_length) - first};
  }

  CUDAIMAGE_HOST_DEVICE int32_t& weight(int target, int tap) const {
    return weights[tap * axis.target_length + target];
  }

  CUDAIMAGE_HOST_DEVICE void make(int target) const {
    constexpr int kOne = 1 << scaling::kPillowWeightBits;
    if (method == ScaleMethod::Nearest) {
      windows[target] = inside_picture({axis.source_begin + nearest(axis.scaled_begin + target), 1});
      weight(target, 0) = kOne;
      return;
    }
    const Window own = window(target), read = windows[target] = inside_picture(own);
    const double middle = centre(target), narrowing = 1 / widening();
    const auto share = [&](int tap) {
      const double offset = scaling::times(own.first - axis.source_begin + tap - middle + 0.5, narrowing);
      if (method == ScaleMethod::Area) return offset > -0.5 && offset <= 0.5 ? 1.0 : 0.0;
      return scaling::filter_weight(method, fabs(offset));
    };
    double sum = 0;
    for (int tap = 0; tap < own.count; ++tap) sum += share(tap);
    for (int tap = 0; tap < read.count; ++tap) {
      const double part = sum == 0 ? 0 : share(read.first - own.first + tap) / sum * kOne;
      weight(target, tap) = static_cast<int32_t>(part + (part < 0 ? -0.5 : 0.5));
    }
  }

 private:
  // Pillow adds the ratio up step by step, and its rounding decides where a centre falls between two samples.
  CUDAIMAGE_HOST_DEVICE int nearest(int index) const {
    const int steps = clamp(index, 0, 1 << 16);
    const double step = ratio();
    double position = scaling::times(index - steps + 0.5, step);
    for (int count = 0; count < steps; ++count) position += step;
    return clamp(static_cast<int>(position), 0, axis.source_length - 1);
  }
};

// A pixel is a word with red in its lowest byte. Grey is in all three.
CUDAIMAGE_HOST_DEVICE uint32_t pixel_of(int red, int green, int blue, ChannelOrder order) {
  if (order == ChannelOrder::Grey)
    return ((19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16) * 0x010101;
  return red | green << 8 | blue << 16;
}

struct PixelSum {
  static constexpr int kHalf = 1 << (scaling::kPillowWeightBits - 1);

  int channels[3] = {kHalf, kHalf, kHalf};

  CUDAIMAGE_HOST_DEVICE void add(uint32_t pixel, int32_t weight) {
    CUDAIMAGE_UNROLL
    for (int index = 0; index < 3; ++index)
      channels[index] += static_cast<int>(pixel >> 8 * index & 0xff) * weight;
  }
  CUDAIMAGE_HOST_DEVICE uint32_t pixel() const {
    const auto sample = [&](int index) {
      return clamp(channels[index] >> scaling::kPillowWeightBits, 0, 255);
    };
    return sample(0) | sample(1) << 8 | sample(2) << 16;
  }
};

// The picture between the passes. It counts in source samples along the side that is yet to be scaled.
struct Intermediate {
  uint32_t* pixels;
  Window columns, rows;

  CUDAIMAGE_HOST_DEVICE uint32_t& at(int x, int y) const {
    return pixels[ptrdiff_t{y - rows.first} * columns.count + (x - columns.first)];
  }
};

struct FirstPass {
  color::RgbSource source;
  Taps taps;
  Intermediate output;
  ChannelOrder order;

  // `x` is a multiple of a run's length.
  CUDAIMAGE_HOST_DEVICE void read_run(int x, int y, uint32_t* pixels) const {
    const color::RgbRun rgb = color::read_rgb(source, x, y);
    const color::SampleRun &red = rgb.channels[0], &green = rgb.channels[1], &blue = rgb.channels[2];
    CUDAIMAGE_UNROLL
    for (int index = 0; index < color::kRunPixels; ++index)
      pixels[index] = pixel_of(red.samples[index], green.samples[index], blue.samples[index], order);
  }

  // Where the height comes first, `taps` are those down the columns.
  CUDAIMAGE_HOST_DEVICE void shorten_run(int x, int y) const {
    const Window window = taps.windows[y];
    PixelSum sums[color::kRunPixels];
    for (int tap = 0; tap < window.count; ++tap) {
      uint32_t pixels[color::kRunPixels];
      read_run(x, window.first + tap, pixels);
      CUDAIMAGE_UNROLL
      for (int index = 0; index < color::kRunPixels; ++index)
        sums[index].add(pixels[index], taps.weight(y, tap));
    }
    CUDAIMAGE_UNROLL
    for (int index = 0; index < color::kRunPixels; ++index) output.at(x + index, y) = sums[index].pixel();
  }
};

struct SecondPass {
  Settings settings;
  Taps across, down;
  Intermediate input;
  uint32_t* values;  // for each channel and sample
  uint8_t* slot;
  bool flips;
  bool height_first;

  CUDAIMAGE_HOST_DEVICE void make_value(int index) const {
    values[index] = value_bits(settings, index / kSampleValues, index % kSampleValues);
  }

  CUDAIMAGE_HOST_DEVICE uint32_t bar_pixel() const {
    const auto bar = [&](int shift) { return static_cast<int>(settings.bar_color >> shift & 0xff); };
    return pixel_of(bar(16), bar(8), bar(0), settings.order);
  }

  // Where a pixel's values lie in the slot, and which of its bytes goes to each.
  struct Values {
    int first, step;
    bool is_reversed;

    CUDAIMAGE_HOST_DEVICE int index(int channel) const { return first + channel * step; }
    CUDAIMAGE_HOST_DEVICE int color(int channel) const { return is_reversed ? 2 - channel : channel; }
  };

  CUDAIMAGE_HOST_DEVICE Values values_at(int x, int y) const {
    const int channels = settings.channels(), place = y * settings.width + x;
    const bool is_planar = settings.layout == Layout::Nchw;
    return {is_planar ? place : place * channels, is_planar ? settings.width * settings.height : 1,
            settings.order == ChannelOrder::Bgr};
  }

  CUDAIMAGE_HOST_DEVICE uint32_t pixel_at(int x, int y) const {
    const int column = (flips ? settings.width - 1 - x : x) - across.axis.target_begin,
              row = y - down.axis.target_begin;
    if (column < 0 || column >= across.axis.target_length || row < 0 || row >= down.axis.target_length)
      return bar_pixel();
    PixelSum sum;
    if (height_first) {
      const Window window = across.windows[column];
      for (int tap = 0; tap < window.count; ++tap)
        sum.add(input.at(window.first + tap, row), across.weight(column, tap));
      return sum.pixel();
    }
    const Window window = down.windows[row];
    for (int tap = 0; tap < window.count; ++tap)
      sum.add(input.at(column, window.first + tap), down.weight(row, tap));
    return sum.pixel();
  }

  CUDAIMAGE_HOST_DEVICE void write(int x, int y) const {
    const uint32_t pixel = pixel_at(x, y);
    const int channels = settings.channels(), bytes = settings.value_bytes();
    const Values own = values_at(x, y);
    uint8_t* const target = slot;
    CUDAIMAGE_UNROLL
    for (int channel = 0; channel < 3; ++channel) {
      if (channel == channels) break;
      const uint32_t bits = values[channel * kSampleValues + (pixel >> 8 * own.color(channel) & 0xff)];
      const int index = own.index(channel);
      if (bytes == 4) reinterpret_cast<uint32_t*>(target)[index] = bits;
      if (bytes == 2) reinterpret_cast<uint16_t*>(target)[index] = static_cast<uint16_t>(bits);
      if (bytes == 1) target[index] = static_cast<uint8_t>(bits);
    }
  }
};

struct Resampling {
  FirstPass first;
  SecondPass second;
};

// The pixels that a slot depends on.
Rectangle area_read(const Placement& placement, ScaleMethod method);

// Queues the work that fills `slot`.
void resample(const color::RgbSource& source, const Placement& placement, const Settings& settings,
              uint8_t* slot, Workspace& workspace);

void launch_resampling(Stream& stream, const Resampling& resampling);
void resample_on_cpu(const Resampling& resampling);

}  // namespace cudaimage::tensor
