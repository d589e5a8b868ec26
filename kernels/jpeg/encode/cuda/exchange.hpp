#pragma once

#include "kernels/runtime/scratch.hpp"

namespace cudaimage::jpeg::encoder {

enum BoardName { kPhases, kLastBytes, kSizes, kBoardCount };

// All that the tiles of a launch tell each other: a counter, then the boards of look_back.cuh.
struct Exchange {
  uint64_t* words;
  unsigned tile_count;
  uint8_t launch_number;  // never 0, which is what cleared boards hold
};

class ExchangeMemory {
 public:
  explicit ExchangeMemory(Stream& stream) : stream_(stream), boards_(stream) {}

  Exchange for_next_launch(unsigned tile_count) {
    if (boards_.reserve((1 + size_t{kBoardCount} * tile_count) * sizeof(uint64_t)) ||
        launch_number_ == UINT8_MAX) {
      stream_.fill(boards_.data(), 0, boards_.capacity());
      launch_number_ = 0;
    }
    return {boards_.as<uint64_t>(), tile_count, ++launch_number_};
  }

 private:
  Stream& stream_;
  Scratch boards_;
  uint8_t launch_number_ = 0;
};

}  // namespace cudaimage::jpeg::encoder
