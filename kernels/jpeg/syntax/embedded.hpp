// Finds pictures in metadata. Any of them may show what a mask or a crop has taken out.
#pragma once

#include <string_view>

#include "kernels/jpeg/syntax/segment_reader.hpp"

namespace cudaimage::jpeg {

// Data of unknown meaning that is longer than this may be bare pixels.
inline constexpr size_t kMostOpaqueBytes = 256;

// Whether a file of a known picture format lies anywhere in these bytes.
bool holds_picture_file(ByteSpan bytes);

// The same, or whether they hold a long run of digits, Base64 or the like.
bool holds_encoded_data(ByteSpan text);

inline bool holds_encoded_data(std::string_view text) {
  return holds_encoded_data(ByteSpan(reinterpret_cast<const uint8_t*>(text.data()), text.size()));
}

}  // namespace cudaimage::jpeg
