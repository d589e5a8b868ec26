#pragma once

#include "kernels/jpeg/decode/layout.hpp"
#include "kernels/jpeg/decode/planes.hpp"

namespace cudaimage::jpeg {

// For arithmetic files. Fills `planes`, in host memory, from as many scans as libjpeg-turbo accepts. Returns
// what its warnings say.
Findings decode_with_libjpeg(const FileLayout& layout, const Planes& planes);

}  // namespace cudaimage::jpeg
