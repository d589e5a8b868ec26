// EXIF, through libexif. The bytes are an APP1 segment's payload, from "Exif" on.
#pragma once

#include <optional>

#include "kernels/jpeg/syntax/metadata.hpp"
#include "kernels/jpeg/syntax/segment_reader.hpp"

namespace cudaimage::jpeg {

struct ExifFacts {
  std::optional<Orientation> orientation;  // none without a sound tag
  bool is_broken = false;                  // so that the orientation is unknown
  bool adobe_rgb = false;
};

ExifFacts read_exif(ByteSpan exif);

// Only the author and the copyright. Empty if it names neither.
std::vector<uint8_t> exif_rights(ByteSpan exif);

// The metadata's EXIF made true of a new picture, without any other; or just its orientation, if it has no
// EXIF. Empty if there is nothing to say. It fits a segment.
std::vector<uint8_t> write_exif(const Metadata& metadata, int width, int height);

}  // namespace cudaimage::jpeg
