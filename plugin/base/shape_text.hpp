// The text of properties that list parts of the picture.
#pragma once

#include <string>
#include <string_view>

#include "engine/geometry/shapes.hpp"

namespace cudaimage::plugin {

// Without the blanks around each part.
std::vector<std::string> split(std::string_view text, const char* separators);

// Throws std::invalid_argument, which quotes the first bad shape: `consequence`, since "..." in `property`.
Shapes parse_shapes(std::string_view text, const char* property, const char* consequence);

}  // namespace cudaimage::plugin
