// The CPU backend filters a channel tile by tile, so that its methods know neither layouts nor borders.
#pragma once

#include "kernels/median/job.hpp"

namespace cudaimage {

// Both arrays of a tile have room for its size rounded up to these, so that vector code needs no tail.
inline constexpr int kCpuTileColumnMultiple = 64;
inline constexpr int kCpuTileRowMultiple = 4;

inline constexpr int kMaxCpuNetworkRadius = 2;

template <class Sample>
struct CpuTile {
  const Sample* samples;  // from the corner of the first window
  Sample* medians;
  ptrdiff_t pitch;    // samples between rows, in both arrays
  int width, height;  // of the medians, in samples
  int step;           // between a channel's samples. Only the networks take more than 1
};

void median_by_network(const MedianJob& job, const CpuTile<uint8_t>& tile);
void median_by_network(const MedianJob& job, const CpuTile<uint16_t>& tile);

void median_by_histogram(const MedianJob& job, const CpuTile<uint8_t>& tile);
void median_by_histogram(const MedianJob& job, const CpuTile<uint16_t>& tile);

}  // namespace cudaimage
