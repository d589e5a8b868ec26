#pragma once

#include "cudaimage/tensor.hpp"

namespace cudaimage::tensor {

// Throws std::invalid_argument for ranges that make no sense.
Rectangle drawn(const RandomCrop& crop, int width, int height);

}  // namespace cudaimage::tensor
