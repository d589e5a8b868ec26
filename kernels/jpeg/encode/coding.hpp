#pragma once

#include "kernels/jpeg/encode/quantization.hpp"
#include "kernels/jpeg/encode/scan_script.hpp"

namespace cudaimage::jpeg::encoder {

// What the options mean for one frame.
struct Coding {
  int quality = 0;
  std::shared_ptr<const Quantization> quantization{};
  ScanScript script{};
  int restart_interval = 0;
  bool fits_huffman = false;

  Coding() = default;
  Coding(const Frame& frame, Format input, const EncodeOptions& settings)
      : quality(settings.quality),
        quantization(quantization_for(settings.tune, settings.quality, chroma_sampling(frame, input))),
        script(scan_script(frame, settings)),
        restart_interval(settings.restart_interval),
        fits_huffman(settings.optimize_huffman || settings.progressive || settings.tune == Tune::Perceptual) {
  }
};

}  // namespace cudaimage::jpeg::encoder
