// From a tile's packed bits to its bytes of the file: a zero follows each 0xFF.
#pragma once

#include "kernels/jpeg/encode/cuda/pack.cuh"
#include "kernels/jpeg/encode/cuda/scan.hpp"

namespace cudaimage::jpeg::encoder {

// The file is in host memory, and the bus is fast only for whole lines. So bytes are stuffed into shared
// memory first, at the alignment that they have in the file.
inline constexpr unsigned kBusLineBytes = 128;
inline constexpr unsigned kLeastStagingBytes = 2048;
inline constexpr unsigned kTileBufferBytes = round_up(kMaxPackedBytes, kBusLineBytes) + kLeastStagingBytes;

__device__ __forceinline__ uint8_t packed_byte(const unsigned* words, unsigned index) {
  return reinterpret_cast<const uint8_t*>(words)[index ^ 3];
}

// A byte that two tiles share is written by the later one. For the thread that stuffs the first word.
__device__ __forceinline__ void pass_on_shared_byte(unsigned* words, const TileLayout& layout, int tile,
                                                    const Board& last_bytes) {
  last_bytes.post(tile, {packed_byte(words, layout.bits / 8), true});
  if (layout.phase > 0) words[0] |= static_cast<unsigned>(last_bytes.await(tile - 1).value) << 24;
}

// Of bytes [begin, end), where `begin` starts a word.
__device__ __forceinline__ unsigned stuffed_size(const unsigned* words, unsigned begin, unsigned end) {
  unsigned size = end - begin;
  for (unsigned index = begin; index < end; index += 4) {
    const unsigned word = words[index / 4] & ~__funnelshift_rc(~0U, 0, 8 * (end - index));
    size += __popc(((word & 0x7f7f7f7fU) + 0x01010101U) & word & 0x80808080U);
  }
  return size;
}

// The packed bytes that one thread stuffs, and where they go among the tile's stuffed ones.
struct Share {
  unsigned begin, end;
  unsigned offset;
};

struct StuffingPlan {
  Share share;
  unsigned marker_offset;  // of the second byte of this thread's marker, if it has one
  unsigned size;           // of the tile
};

__device__ __forceinline__ StuffingPlan plan_stuffing(const unsigned* words, const TileLayout& layout,
                                                      LayoutMemory& memory) {
  const unsigned bytes = layout.bits / 8;
  const unsigned share_bytes =
      4 * (divide_up<unsigned>(bytes, 4 * kTileBlocks) | 1);  // odd: no bank conflicts
  const unsigned begin = min(threadIdx.x * share_bytes, bytes);
  const unsigned end = min(begin + share_bytes, bytes);
  const BlockSum<unsigned> sizes = block_sum(stuffed_size(words, begin, end), memory.warp_totals);
  memory.positions[threadIdx.x] = sizes.before;
  __syncthreads();

  StuffingPlan plan{{begin, end, sizes.before}, 0, sizes.total};
  if (layout.ending.bits > 0) {
    const unsigned marker_byte = layout.ending.marker_byte();
    const unsigned owner = marker_byte / share_bytes;
    plan.marker_offset = memory.positions[owner] + stuffed_size(words, owner * share_bytes, marker_byte) + 1;
  }
  return plan;
}

// A stretch of the tile's stuffed bytes in shared memory. Bytes outside it are dropped.
struct Window {
  uint8_t* bytes;
  int begin;  // the first window starts before the tile, on a line
  unsigned size;

  __device__ void put(unsigned offset, uint8_t value) const {
    if (offset - begin < size) bytes[offset - begin] = value;
  }
};

__device__ __forceinline__ void stuff_share(const unsigned* words, const Share& share, const Window& window) {
  unsigned offset = share.offset;
  for (unsigned index = share.begin; index < share.end; ++index) {
    const uint8_t value = packed_byte(words, index);
    window.put(offset++, value);
    if (value == marker::kPrefix) window.put(offset++, marker::kStuffing);
  }
}

// Copies bytes [begin, end) between two aligned arrays.
__device__ __forceinline__ void copy_range(uint8_t* to, const uint8_t* from, unsigned begin, unsigned end) {
  constexpr unsigned kVector = sizeof(uint4);
  const unsigned body_begin = min(round_up(begin, kVector), end);
  const unsigned body_end = max(end - end % kVector, body_begin);
  for (unsigned index = threadIdx.x * kVector; index < body_end; index += kTileBlocks * kVector) {
    if (index < body_begin) continue;
    *reinterpret_cast<uint4*>(to + index) = *reinterpret_cast<const uint4*>(from + index);
  }
  if (const unsigned index = begin + threadIdx.x; index < body_begin) to[index] = from[index];
  if (const unsigned index = body_end + threadIdx.x; index < end) to[index] = from[index];
}

// Stages in what the packed bits leave free of the tile's buffer. Only noise needs more than one window.
__device__ __forceinline__ void write_stuffed(unsigned* words, const TileLayout& layout,
                                              const StuffingPlan& plan, uint8_t* destination) {
  const unsigned taken = round_up(layout.bits / 8, kBusLineBytes);
  const int misalignment = static_cast<int>(reinterpret_cast<uintptr_t>(destination) % kBusLineBytes);
  Window window{reinterpret_cast<uint8_t*>(words) + taken, -misalignment, kTileBufferBytes - taken};
  for (; window.begin < static_cast<int>(plan.size); window.begin += static_cast<int>(window.size)) {
    stuff_share(words, plan.share, window);
    __syncthreads();
    if (layout.ending.bits > 0) window.put(plan.marker_offset, layout.ending.marker);
    __syncthreads();
    copy_range(destination + window.begin, window.bytes, max(-window.begin, 0),
               min(plan.size - window.begin, window.size));
    __syncthreads();
  }
}

// Writes the tile's whole bytes `gap` after those of the tiles before it, and returns where these end.
__device__ __forceinline__ uint64_t write_tile(unsigned* words, const TileLayout& layout, int tile,
                                               unsigned gap, const Exchange& exchange, LayoutMemory& memory,
                                               const ScanOutput& output) {
  const StuffingPlan plan = plan_stuffing(words, layout, memory);
  const uint64_t offset =
      post_and_look_back({exchange, kSizes}, tile, {gap + plan.size, false}, memory.look_back);
  const uint64_t end = offset + gap + plan.size;
  if (tile == static_cast<int>(exchange.tile_count) - 1 && threadIdx.x == 0) *output.size = end;
  if (end <= output.capacity) write_stuffed(words, layout, plan, output.bytes + offset + gap);
  return offset;
}

}  // namespace cudaimage::jpeg::encoder
