#pragma once

#include <algorithm>

#include "tests/support/picture.hpp"

namespace cudaimage::test {

// The oracle for tests of the hand-over, which use cudamedian as their filter: a sort for each sample.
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

inline Picture noise_picture(Format format, int width, int height, unsigned seed) {
  Random random(seed);
  Picture picture(random_layout(random, format, width, height));
  fill_noise(picture.view(), random);
  return picture;
}

}  // namespace cudaimage::test
