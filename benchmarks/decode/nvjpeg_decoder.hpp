#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "kernels/core/image.hpp"

namespace cudaimage::bench {

struct PeerTime {
  std::string name;
  double microseconds;  // for each frame
};

// Wall times from `file` to a picture on the device that is RGB or the file's own planes; nothing without
// nvJPEG. One object serves all rows, since setting nvJPEG up takes longer than timing it.
class NvjpegDecoder {
 public:
  // The quicker of the hardware and the GPU Huffman backend.
  std::optional<PeerTime> time_frame(std::span<const uint8_t> file, const ImageLayout& output);

  // The hardware backend, which is the quicker in batches; GPU Huffman where that does not take the file.
  std::optional<PeerTime> time_batches(std::span<const uint8_t> file, const ImageLayout& output);

 private:
  class Batched;
  class Decoupled;

  std::shared_ptr<Batched> hardware_frames_, hardware_batches_, gpu_huffman_batches_;
  std::shared_ptr<Decoupled> gpu_huffman_frames_;
};

}  // namespace cudaimage::bench
