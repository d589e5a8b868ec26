#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "kernels/jpeg/syntax/metadata.hpp"

namespace cudaimage::plugin {

// The values of the image-orientation tag, in the order of EXIF's numbers.
inline constexpr std::array<std::string_view, 8> kOrientationTags = {
    "rotate-0",        "flip-rotate-0", "rotate-180",     "flip-rotate-180",
    "flip-rotate-270", "rotate-90",     "flip-rotate-90", "rotate-270"};

inline const char* orientation_tag(Orientation orientation) {
  return kOrientationTags.at(static_cast<size_t>(orientation) - 1).data();
}

inline std::optional<Orientation> orientation_from_tag(std::string_view tag) {
  for (size_t index = 0; index < kOrientationTags.size(); ++index) {
    if (kOrientationTags[index] == tag) return static_cast<Orientation>(index + 1);
  }
  return std::nullopt;
}

}  // namespace cudaimage::plugin
