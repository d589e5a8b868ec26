#pragma once

#include "kernels/jpeg/encode/perceptual/model.hpp"
#include "kernels/jpeg/encode/quantization.hpp"

namespace cudaimage::jpeg::encoder {

Quantization perceptual_quantization(const Model& model, int quality, const ChromaSampling& chroma);

}  // namespace cudaimage::jpeg::encoder
