#pragma once

#include <optional>

#include "kernels/jpeg/syntax/metadata.hpp"
#include "kernels/jpeg/syntax/segment_reader.hpp"

namespace cudaimage::jpeg {

// The orientation in the first directory of the TIFF data that follows "Exif\0\0": Upright if it has none,
// and nothing if the data is too broken to tell.
std::optional<Orientation> read_exif_orientation(ByteSpan tiff);

}  // namespace cudaimage::jpeg
