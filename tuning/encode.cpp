// The CPU backend's perceptual encoder, with any model.
#include <cstring>

#include "kernels/jpeg/encode/libjpeg_coder.hpp"
#include "kernels/jpeg/encode/perceptual/fitted_model.hpp"
#include "kernels/jpeg/encode/perceptual/quantize.hpp"
#include "kernels/jpeg/encode/perceptual/tables.hpp"
#include "kernels/jpeg/encode/planes.hpp"

using namespace cudaimage;
using namespace cudaimage::jpeg::encoder;

extern "C" size_t copy_fitted_model(Model* model) {
  *model = kFittedModel;
  return sizeof(Model);
}

// Returns the size of the baseline file. `file` has room for any.
extern "C" size_t encode_with(const Model* model, int quality, Subsampling subsampling, uint8_t* rgb,
                              int width, int height, uint8_t* file) {
  Stream stream(Backend::Cpu);
  Scratch planes(stream);
  const EncodeOptions options{.quality = quality, .subsampling = subsampling, .optimize_huffman = true};
  Frame frame = frame_geometry(width, height, subsampling);
  fill_planes(frame, ImageLayout::aligned(Format::RGB, width, height, 1).view(rgb), options.background,
              planes, stream);
  std::vector<int16_t> coefficients(frame.sample_count());
  frame.coefficients = coefficients.data();
  Coding coding(frame, Format::RGB, options);
  const auto quantization = std::make_shared<Quantization>(
      perceptual_quantization(*model, quality, chroma_sampling(frame, Format::RGB)));
  coding.quantization = quantization;
  quantize_on_cpu(frame, quantization->trellis.value());
  Bytes opening;
  write_opening(frame, {}, opening);
  LibjpegCoder coder;
  const std::span<const uint8_t> bytes = coder.code_coefficients(frame, coding, opening);
  std::memcpy(file, bytes.data(), bytes.size());
  return bytes.size();
}
