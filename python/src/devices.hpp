#pragma once

#include "cudaimage/cudaimage.hpp"

namespace cudaimage::python {

// Keeps the device's streams and memory pool for the life of the process, so that no call starts from
// nothing. Needs the GIL.
Device kept(Device device);

}  // namespace cudaimage::python
