// Where a picture goes in its slot.
#pragma once

#include "kernels/tensor/settings.hpp"

namespace cudaimage::tensor {

// In one direction: a part of the picture is scaled, and a part of the result goes into the slot.
struct Axis {
  int source_begin, source_length;
  int scaled_length, scaled_begin;
  int target_begin, target_length;
};

struct Placement {
  Axis across, down;
  Geometry geometry;
};

// Throws std::invalid_argument for a crop that does not lie in the picture.
Placement place(int width, int height, const Variation& variation, const Settings& settings);

}  // namespace cudaimage::tensor
