#pragma once

#include <string>

#include "kernels/jpeg/syntax/metadata.hpp"

namespace cudaimage {

// The metadata's XMP made true of a new picture, without other pictures and without what announces
// them. Empty if it is not well-formed.
std::string corrected_xmp(const jpeg::Metadata& metadata, int width, int height);

// Only the author, the credit, the copyright and the terms of use. Empty if there is none of them.
std::string xmp_rights(std::string_view packet);

}  // namespace cudaimage
