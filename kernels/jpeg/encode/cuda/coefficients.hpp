// From a frame's planes to its coefficients, for coders that read them more than once.
#pragma once

#include "kernels/jpeg/encode/cuda/coding_tables.hpp"
#include "kernels/jpeg/encode/quantization.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage::jpeg::encoder {

void quantize_as_libjpeg(const Frame& frame, const CodingTables* tables, Stream& stream);
void quantize_with_trellis(const Frame& frame, const TrellisTables& tables, Stream& stream);

}  // namespace cudaimage::jpeg::encoder
