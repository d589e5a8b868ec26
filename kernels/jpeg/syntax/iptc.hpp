#pragma once

#include <vector>

#include "kernels/jpeg/syntax/segment_reader.hpp"

namespace cudaimage::jpeg {

// The IPTC datasets that hold no picture, up to the first broken one.
std::vector<uint8_t> iptc_without_pictures(ByteSpan datasets);

// Only the author, the credit and the copyright. Empty if there is none of them.
std::vector<uint8_t> iptc_rights(ByteSpan datasets);

}  // namespace cudaimage::jpeg
