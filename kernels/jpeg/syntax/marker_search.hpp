// Looks for markers in bytes whose structure is not known.
#pragma once

#include "kernels/jpeg/syntax/segment_reader.hpp"

namespace cudaimage::jpeg {

// How many bytes at the start hold no marker but restarts.
size_t plain_bytes(const uint8_t* bytes, size_t size);

// Whether these are only what cameras put between frames.
bool is_padding(ByteSpan bytes);
bool is_text_or_padding(ByteSpan bytes);
ByteSpan without_padding(ByteSpan bytes);  // at their end

// Whether this is an APP segment that begins with a name, as chance bytes hardly do.
inline constexpr size_t kSegmentNameBytes = 4;
bool names_its_kind(uint8_t code, ByteSpan payload);

bool starts_with_soi(ByteSpan bytes);
bool starts_with_marker(ByteSpan bytes);
bool ends_with_eoi(ByteSpan bytes);  // but for padding

// A segment that breaks off takes the next pictures for the rest of its payload. They follow one another up
// to its end, unlike a thumbnail.
struct PictureRun {
  size_t begin;
  bool ends_inside_a_picture;
};
std::optional<PictureRun> last_picture_run(ByteSpan payload);

// Whether these pictures' last scan is followed by segments without an SOI. Then they were a thumbnail, in a
// segment of a slightly wrong length.
bool header_goes_on_after(ByteSpan pictures);

}  // namespace cudaimage::jpeg
