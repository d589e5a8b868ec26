#pragma once

#include <span>

#include "cudaimage/options.hpp"

namespace cudaimage {

// What is wrong with a mask's region, as in "hides nothing". Null if nothing is.
const char* fault_of(const Region& region);

// The pixels that sound regions touch, in a picture that has this size as it is stored.
std::vector<Rectangle> areas_of(std::span<const Region> regions, int width, int height,
                                Orientation orientation);

}  // namespace cudaimage
