#pragma once

#include <optional>
#include <span>
#include <string>

#include "kernels/core/image.hpp"

namespace cudaimage::bench {

struct PeerTime {
  std::string name;
  double microseconds;  // for each frame
};

// The wall time of the quicker of nvJPEG's hardware and GPU Huffman backends, from `file` to a picture on
// the device that is RGB or the file's own planes. Nothing without nvJPEG.
std::optional<PeerTime> time_nvjpeg_frame(std::span<const uint8_t> file, const ImageLayout& output);
std::optional<PeerTime> time_nvjpeg_batches(std::span<const uint8_t> file, const ImageLayout& output);

}  // namespace cudaimage::bench
