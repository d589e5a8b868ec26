#pragma once

#include <functional>
#include <memory>
#include <span>

#include "kernels/jpeg/encode/encode.hpp"

namespace cudaimage::bench {

// Encodes one picture on the device into host memory, and waits for the file.
using EncodeCall = std::function<std::span<const uint8_t>()>;

// nvJPEG with a state, a pinned buffer and by default a stream of its own. It takes planar YUV, NV12, RGB and
// grey, converts no range or matrix, and writes no restart markers. Empty without nvJPEG, or where this
// version lacks the format.
EncodeCall nvjpeg_encoder(const ImageView& image, const EncodeOptions& settings,
                          const std::shared_ptr<Stream>& stream = {});

}  // namespace cudaimage::bench
