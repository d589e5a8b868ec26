// Checks on what callers give an operation. Each throws std::invalid_argument.
#pragma once

#include <span>

#include "kernels/core/image.hpp"

namespace cudaimage {

// `what` starts the message, as in "the radius".
void check_range(const char* what, int value, int least, int most);
void check_between(const char* what, double value, int least, int most);
void check_positive(const char* what, double value);

// A `role` names a picture, as in "input".
void check_layout(const char* role, const ImageView& image, std::span<const Format> formats);
void check_same_size(const char* role, const ImageView& image, const char* other_role,
                     const ImageView& other);
// For a filter, which keeps the format and the size.
void check_output(const ImageView& output, const ImageView& input);

}  // namespace cudaimage
