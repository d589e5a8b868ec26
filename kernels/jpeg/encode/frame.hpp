#pragma once

#include "kernels/core/image.hpp"
#include "kernels/jpeg/encode/encode.hpp"
#include "kernels/jpeg/syntax/tables.hpp"

namespace cudaimage::jpeg::encoder {

// The Y, Cb and Cr samples of a file, and how they divide into MCUs.
struct Frame {
  int width, height;
  int component_count;
  int luma_across, luma_down;  // blocks in an MCU; chroma has one
  int mcus_across, mcus_down;
  ComponentView planes[3];  // each continues past its edges with its last column and row
  // Null, or sample_count() quantised coefficients: the blocks in the order of an interleaved scan, each in
  // zigzag order. What dummy blocks hold does not count.
  int16_t* coefficients;

  CUDAIMAGE_HOST_DEVICE int luma_blocks() const { return luma_across * luma_down; }
  CUDAIMAGE_HOST_DEVICE int blocks_per_mcu() const { return luma_blocks() + component_count - 1; }
  CUDAIMAGE_HOST_DEVICE int mcu_count() const { return mcus_across * mcus_down; }
  CUDAIMAGE_HOST_DEVICE int blocks_across_mcu(int component) const { return component ? 1 : luma_across; }
  CUDAIMAGE_HOST_DEVICE int blocks_down_mcu(int component) const { return component ? 1 : luma_down; }
  CUDAIMAGE_HOST_DEVICE int first_in_mcu(int component) const {
    return component ? luma_blocks() + component - 1 : 0;
  }
  // Without the dummy blocks that fill up an MCU.
  CUDAIMAGE_HOST_DEVICE int blocks_across(int component) const {
    return component ? mcus_across : divide_up(width, kBlockSide);
  }
  CUDAIMAGE_HOST_DEVICE int blocks_down(int component) const {
    return component ? mcus_down : divide_up(height, kBlockSide);
  }

  CUDAIMAGE_HOST_DEVICE int16_t* block_in_mcu(int mcu, int number) const {
    return coefficients + (int64_t{mcu} * blocks_per_mcu() + number) * kBlockSize;
  }
  CUDAIMAGE_HOST_DEVICE int16_t* block_at(int component, int column, int row) const {
    const int across = blocks_across_mcu(component), down = blocks_down_mcu(component);
    return block_in_mcu(row / down * mcus_across + column / across,
                        first_in_mcu(component) + row % down * across + column % across);
  }
  CUDAIMAGE_HOST_DEVICE int table_count() const { return component_count == 1 ? 1 : 2; }
  size_t sample_count() const { return size_t{kBlockSize} * blocks_per_mcu() * mcu_count(); }
};

// Which Huffman tables a component uses, and which of libjpeg's quantisation tables.
CUDAIMAGE_HOST_DEVICE int table_slot(int component) { return component == 0 ? 0 : 1; }

// All but the planes. `subsampling` is not Auto.
inline Frame frame_geometry(int width, int height, Subsampling subsampling) {
  const bool halved = subsampling == Subsampling::Yuv420 || subsampling == Subsampling::Yuv422;
  const int across = subsampling == Subsampling::Yuv411 ? 4 : (halved ? 2 : 1);
  const int down = subsampling == Subsampling::Yuv420 ? 2 : 1;
  return {width,
          height,
          subsampling == Subsampling::Grey ? 1 : 3,
          across,
          down,
          divide_up(width, across * kBlockSide),
          divide_up(height, down * kBlockSide),
          {},
          nullptr};
}

}  // namespace cudaimage::jpeg::encoder
