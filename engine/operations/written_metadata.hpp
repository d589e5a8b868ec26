#pragma once

#include "cudaimage/options.hpp"
#include "kernels/jpeg/syntax/metadata.hpp"

namespace cudaimage {

// What an encoder writes besides pixels that come from `file`. `picture` has their orientation, aspect ratio,
// profile and derivation. The choice is not None.
jpeg::Metadata written_metadata(MetadataChoice choice, jpeg::Metadata picture, const jpeg::Metadata& file,
                                int width, int height);

}  // namespace cudaimage
