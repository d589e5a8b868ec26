#pragma once

#include "kernels/jpeg/encode/quantization.hpp"

namespace cudaimage::jpeg::encoder {

// From the frame's planes to its coefficients. quantize_with_trellis is its twin on the GPU.
void quantize_on_cpu(const Frame& frame, const TrellisTables& tables);

}  // namespace cudaimage::jpeg::encoder
