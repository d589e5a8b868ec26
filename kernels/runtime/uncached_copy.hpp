#pragma once

#include <cstdint>
#include <span>

namespace cudaimage {

// Copies bytes that only a device will read, past the caches, which spares the fetch of what they overwrite.
// `to` is aligned to 32.
void copy_uncached(uint8_t* to, std::span<const uint8_t> from);

}  // namespace cudaimage
