#pragma once

#include <cstdint>
#include <span>

namespace cudaimage {

// Copies bytes that only a device will read, past the caches. Where `from` is not in a cache either, as from
// a camera, that takes about a quarter less time than memcpy. `to` is aligned to 32.
void copy_uncached(uint8_t* to, std::span<const uint8_t> from);

}  // namespace cudaimage
