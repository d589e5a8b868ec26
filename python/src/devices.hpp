#pragma once

#include "cudaimage/cudaimage.hpp"

namespace cudaimage::python {

// These are kept for the life of the process, with their streams and memory, so that no call starts from
// nothing. They need the GIL. The number -1 is the thread's current GPU.
Device kept_cpu(int threads);
Device kept_gpu(int number, int threads);

}  // namespace cudaimage::python
