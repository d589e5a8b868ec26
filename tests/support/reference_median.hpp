// The median by its definition, for the tests and the benchmark.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "kernels/median/median.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::test {

// The positions that a window reads along one axis; -1 for black.
inline std::vector<int> window_positions(int centre, int radius, int length, Border border) {
  std::vector<int> positions;
  for (int offset = -radius; offset <= radius; ++offset) {
    int position = centre + offset;
    while (border == Border::Reflect && length > 1 && (position < 0 || position >= length)) {
      position = position < 0 ? -position : 2 * (length - 1) - position;
    }
    const int nearest = std::clamp(position, 0, length - 1);
    positions.push_back(border == Border::Zero && nearest != position ? -1 : nearest);
  }
  return positions;
}

// Whether `value` is the median of the window at x, y: neither side of it holds more than half the samples.
inline bool is_median(int value, const ImageView& input, int component, int x, int y,
                      const MedianSettings& settings) {
  const ComponentView view = input.component(component);
  const int sample_bytes = input.info().sample_bytes;
  const int black = input.black(component);
  const std::vector<int> columns = window_positions(x, settings.radius_x, view.width, settings.border);
  const std::vector<int> rows = window_positions(y, settings.radius_y, view.height, settings.border);
  size_t below = 0, above = 0;
  for (const int row : rows) {
    for (const int column : columns) {
      const int neighbour = row < 0 || column < 0 ? black : read_sample(view.at(column, row), sample_bytes);
      below += neighbour < value;
      above += neighbour > value;
    }
  }
  return std::max(below, above) <= rows.size() * columns.size() / 2;
}

// Empty if `output` is the median of `input`; else where it first is not. Where checking every sample would
// read more than `budget` samples a component, it checks an even spread of them, and the last.
inline std::string median_fault(const ImageView& input, const ImageView& output,
                                const MedianSettings& settings, int64_t budget = 30'000'000) {
  for (int component = 0; component < input.info().component_count; ++component) {
    const bool copied = settings.luma_only && input.info().model == ColorModel::Yuv && component > 0;
    const MedianSettings window = copied ? MedianSettings{0, 0} : settings;
    const ComponentView view = input.component(component);
    const int64_t count = int64_t{view.width} * view.height;
    int64_t step = 1 + count * (2 * window.radius_x + 1) * (2 * window.radius_y + 1) / budget;
    while (std::gcd(step, view.width) != 1) ++step;  // so that every column has its turn
    for (int64_t index = count - 1; index >= 0; index -= step) {
      const int x = static_cast<int>(index % view.width);
      const int y = static_cast<int>(index / view.width);
      const int value = read_sample(output.component(component).at(x, y), output.info().sample_bytes);
      if (is_median(value, input, component, x, y, window)) continue;
      return std::to_string(value) + " is not the median of component " + std::to_string(component) + " at " +
             std::to_string(x) + ", " + std::to_string(y);
    }
  }
  return {};
}

// What `replace` leaves of `medians`, the plain median of `input`.
inline Picture replaced_where_due(const Picture& input, const Picture& medians,
                                  const MedianSettings& settings) {
  const ImageView from = input.view();
  return painted(from.format, from.width, from.height, [&](int component, int x, int y) {
    const ComponentView part = from.component(component);
    const int value = sample(from, component, x, y), middle = sample(medians.view(), component, x, y);
    if (settings.replace == Replace::Outliers)
      return std::abs(value - middle) > settings.threshold ? middle : value;
    int neighbours = 0, far_below = 0, far_above = 0;
    for (int index = 0; index < 9; ++index) {
      const int column = x + index % 3 - 1, row = y + index / 3 - 1;
      if (index == 4 || column < 0 || row < 0 || column >= part.width || row >= part.height) continue;
      ++neighbours;
      far_below += sample(from, component, column, row) < value - settings.threshold;
      far_above += sample(from, component, column, row) > value + settings.threshold;
    }
    return neighbours > 0 && (far_below == neighbours || far_above == neighbours) ? middle : value;
  });
}

// The whole result with the default border, by a sort for each sample.
inline Picture naive_median(const Picture& input, int radius_x = 1, int radius_y = 1) {
  Picture output(input.layout());
  const ImageView from = input.view();
  const ImageView to = output.view();
  std::vector<int> window;
  for (int index = 0; index < from.info().component_count; ++index) {
    const ComponentView part = from.component(index);
    for (int y = 0; y < part.height; ++y) {
      for (int x = 0; x < part.width; ++x) {
        window.clear();
        for (int row = y - radius_y; row <= y + radius_y; ++row) {
          for (int column = x - radius_x; column <= x + radius_x; ++column) {
            window.push_back(sample(from, index, std::clamp(column, 0, part.width - 1),
                                    std::clamp(row, 0, part.height - 1)));
          }
        }
        std::sort(window.begin(), window.end());
        set_sample(to, index, x, y, window[window.size() / 2]);
      }
    }
  }
  return output;
}

}  // namespace cudaimage::test
