// Sums over all earlier tiles within one launch, by decoupled look-back (Merrill and Garland).
#pragma once

#include "kernels/jpeg/encode/cuda/exchange.hpp"
#include "kernels/jpeg/encode/cuda/tile.cuh"

namespace cudaimage::jpeg::encoder {

// Tiles go out in the order in which blocks start, so that no block waits for one that cannot run yet.
// The last one puts the counter back. `shared_tile` is shared memory.
__device__ __forceinline__ int take_tile(const Exchange& exchange, int& shared_tile) {
  if (threadIdx.x == 0) {
    auto* counter = reinterpret_cast<unsigned*>(exchange.words);
    const unsigned tile = atomicAdd(counter, 1U);
    if (tile == exchange.tile_count - 1) atomicExch(counter, 0U);
    shared_tile = static_cast<int>(tile);
  }
  __syncthreads();
  return shared_tile;
}

struct Posting {
  uint64_t value;
  bool is_total;  // nothing from earlier tiles needs adding
};

// One posting for each tile. A posting is a single word, so it needs no fence, and it carries the number of
// its launch, so that the board needs no clearing between frames.
class Board {
 public:
  __device__ Board(const Exchange& exchange, BoardName name)
      : words_(exchange.words + 1 + name * exchange.tile_count), launch_number_(exchange.launch_number) {}

  __device__ void post(int tile, Posting posting) const {
    words_[tile] = posting.value << kValueShift | (posting.is_total ? kTotalFlag : 0) | launch_number_;
  }

  __device__ Posting await(int tile) const {
    uint64_t word = words_[tile];
    while (static_cast<uint8_t>(word) != launch_number_) {
      __nanosleep(kPollNanoseconds);
      word = words_[tile];
    }
    return {word >> kValueShift, (word & kTotalFlag) != 0};
  }

 private:
  static constexpr uint64_t kTotalFlag = 1 << 8;
  static constexpr int kValueShift = 9;
  static constexpr unsigned kPollNanoseconds = 40;

  volatile uint64_t* words_;
  uint8_t launch_number_;
};

using LookBackMemory = Posting[kTileWarps];

// Posts `own`, and returns the sum over the tiles before this one, back to the nearest total. The whole block
// looks back, not one warp: the tiles of a frame start together, so the nearest total is far away.
__device__ __forceinline__ uint64_t post_and_look_back(const Board& board, int tile, Posting own,
                                                       LookBackMemory& warp_sums) {
  const unsigned lane = threadIdx.x % kWarpSize;
  if (threadIdx.x == 0) board.post(tile, own);
  Posting sum{0, false};
  for (int other = tile - 1 - static_cast<int>(threadIdx.x); !sum.is_total; other -= kTileBlocks) {
    const Posting posting = other >= 0 ? board.await(other) : Posting{0, true};
    const unsigned totals = __ballot_sync(kWholeWarp, posting.is_total);
    const bool behind_a_total = (totals & ((1U << lane) - 1)) != 0;
    const uint64_t in_warp = warp_inclusive_sum<uint64_t>(behind_a_total ? 0 : posting.value);
    if (lane == kWarpSize - 1) warp_sums[threadIdx.x / kWarpSize] = {in_warp, totals != 0};
    __syncthreads();
    for (int warp = 0; warp < kTileWarps && !sum.is_total; ++warp) {
      sum = {sum.value + warp_sums[warp].value, warp_sums[warp].is_total};
    }
    __syncthreads();
  }
  if (threadIdx.x == 0 && !own.is_total) board.post(tile, {sum.value + own.value, true});
  return sum.value;
}

}  // namespace cudaimage::jpeg::encoder
