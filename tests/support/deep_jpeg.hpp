// Writes the kinds of file that libjpeg-turbo 2 cannot.
#pragma once

#include "tests/support/files.hpp"
#include "tests/support/picture.hpp"

namespace cudaimage::test {

struct LosslessSettings {
  int components = 1;
  int precision = 16;
  int predictor = 1;
  int point_transform = 0;
  int restart_rows = 0;  // of MCUs
  bool scans_apart = false;
  int first_sampling_x = 1, first_sampling_y = 1;  // the other components have 1
};

// T.81, annex H, of the top bits of a GRAY16_LE or RGBA64_LE picture.
Bytes lossless_jpeg(const ImageView& image, const LosslessSettings& settings = {});

// What that file holds at a pixel, in its own precision.
int lossless_sample(const ImageView& image, const LosslessSettings& settings, int component, int x, int y);

// An 8-bit DCT file as a 12-bit one with 16 times the quantisers, which shows the same picture.
Bytes with_twelve_bits(Bytes file);

}  // namespace cudaimage::test
