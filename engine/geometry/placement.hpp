// Where a picture goes in its slot.
#pragma once

#include "kernels/tensor/resample.hpp"

namespace cudaimage::tensor {

// Throws std::invalid_argument for a crop that does not lie in the picture.
Placement place(int width, int height, const Variation& variation, const Settings& settings);

}  // namespace cudaimage::tensor
