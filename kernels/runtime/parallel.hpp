#pragma once

#include "kernels/runtime/interruption.hpp"

namespace cudaimage {

// Calls work(begin, end) on ranges that cover [0, count), on all cores, and returns when they are done.
// A range holds `grain` items, but for the last. An exception from `work` reaches the caller, and so does an
// interruption between two ranges.
void parallel_for(int count, int grain, const std::function<void(int begin, int end)>& work);

}  // namespace cudaimage
