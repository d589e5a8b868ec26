// From a block's samples to its quantised coefficients, with libjpeg's "islow" arithmetic.
#pragma once

#include "kernels/jpeg/encode/cuda/tile.cuh"
#include "kernels/jpeg/encode/dct.hpp"

namespace cudaimage::jpeg::encoder {

__device__ __forceinline__ void load_samples(const ComponentView plane, int left, int top, Block& samples) {
  const bool rows_are_words = plane.step == 1 && left + kBlockSide <= plane.width &&
                              is_aligned(plane.data, sizeof(uint2)) && plane.stride % sizeof(uint2) == 0;
  const auto row_start = [&](int row) { return plane.at(0, min(top + row, plane.height - 1)); };
  if (rows_are_words) {
#pragma unroll
    for (int row = 0; row < kBlockSide; ++row) {
      const uint2 bytes = __ldg(reinterpret_cast<const uint2*>(row_start(row) + left));
#pragma unroll
      for (int column = 0; column < kBlockSide; ++column) {
        samples[row * kBlockSide + column] =
            __byte_perm(column < 4 ? bytes.x : bytes.y, 0, 0x4440 + column % 4);
      }
    }
    return;
  }
#pragma unroll
  for (int index = 0; index < kBlockSize; ++index) {
    const unsigned offset = min(left + index % kBlockSide, plane.width - 1) * plane.step;
    samples[index] = __ldg(row_start(index / kBlockSide) + offset);
  }
}

// The reciprocal is a little too large, which takes exact halves away from zero and changes nothing else.
__device__ __forceinline__ int quantize(int value, int32_t reciprocal) {
  return static_cast<int>((int64_t{value} * reciprocal + (int64_t{1} << 31)) >> 32);
}

__device__ __forceinline__ void load_samples(const Frame& frame, const BlockPlace& place, Block& samples) {
  load_samples(frame.planes[place.component], place.column * kBlockSide, place.row * kBlockSide, samples);
}

// In zigzag order.
__device__ __forceinline__ void transform_block(const Frame& frame, const BlockPlace& place,
                                                const CodingTable& table, Block& coefficients) {
  constexpr std::array<uint8_t, kBlockSize> kOrder = kZigzag;
  Block values;
  load_samples(frame, place, values);
  forward_dct(values);
#pragma unroll
  for (int index = 0; index < kBlockSize; ++index) {
    coefficients[index] = quantize(values[kOrder[index]], table.reciprocals[index]);
  }
}

// Stored coefficients are read and written in vectors.
inline constexpr int kVectorCoefficients = sizeof(uint4) / sizeof(int16_t);

__device__ __forceinline__ int coefficient_in(const uint4& vector, int index) {
  const unsigned words[] = {vector.x, vector.y, vector.z, vector.w};
  return static_cast<int16_t>(words[index / 2] >> index % 2 * 16);
}

__device__ __forceinline__ uint4* stored_block(const Frame& frame, const BlockPlace& place) {
  return reinterpret_cast<uint4*>(
      frame.block_in_mcu(place.mcu, frame.first_in_mcu(place.component) + place.within_mcu));
}

// The frame's stored coefficients, if it has them. A block without samples is all zero.
__device__ __forceinline__ void get_block(const Frame& frame, const BlockPlace& place,
                                          const CodingTable& table, Block& coefficients) {
  if (!place.has_samples) {
#pragma unroll
    for (int& coefficient : coefficients) coefficient = 0;
  } else if (frame.coefficients) {
    const uint4* vectors = stored_block(frame, place);
#pragma unroll
    for (int first = 0; first < kBlockSize; first += kVectorCoefficients) {
      const uint4 vector = __ldg(vectors + first / kVectorCoefficients);
#pragma unroll
      for (int index = 0; index < kVectorCoefficients; ++index)
        coefficients[first + index] = coefficient_in(vector, index);
    }
  } else {
    transform_block(frame, place, table, coefficients);
  }
}

}  // namespace cudaimage::jpeg::encoder
