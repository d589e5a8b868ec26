// What a file's SOF and SOS segments say about its picture.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/color/jfif.hpp"
#include "kernels/core/format.hpp"
#include "kernels/core/math.hpp"
#include "kernels/jpeg/syntax/tables.hpp"

namespace cudaimage::jpeg {

inline constexpr int kMaxBlocksInMcu = 10;

using color::ColorSpace;

struct Component {
  int id = 0;
  int sampling_x = 1, sampling_y = 1;
  int quant_slot = 0;
  int width = 0, height = 0;  // in samples
};

struct Frame {
  int width = 0, height = 0;
  int precision = 8;
  bool progressive = false, lossless = false, arithmetic = false;
  int max_sampling_x = 1, max_sampling_y = 1;
  int component_count = 0;
  std::array<Component, kMaxComponents> components{};

  // Its planes hold 16-bit words.
  bool has_deep_planes() const { return lossless || precision > 8; }
  // A block of a lossless frame is one sample.
  int block_side() const { return lossless ? 1 : kBlockSide; }
  int mcus_across() const { return divide_up(width, block_side() * max_sampling_x); }
  int mcus_down() const { return divide_up(height, block_side() * max_sampling_y); }

  // From the frame's own size and the sampling factors.
  void size_components() {
    for (int index = 0; index < component_count; ++index) {
      Component& component = components[index];
      component.width = divide_up(width * component.sampling_x, max_sampling_x);
      component.height = divide_up(height * component.sampling_y, max_sampling_y);
    }
  }
};

// What a scan of a progressive frame holds.
struct Band {
  int first = 0, last = kBlockSize - 1;  // coefficients, in zigzag order
  int low_bit = 0;                       // in a lossless scan, the point transform
  bool refines = false;                  // it adds only that bit
};

// What the Huffman codes of a scan stand for.
enum class Coding { Blocks, Differences, LosslessDifferences, FirstBands, BandRefinements, Nothing };

// A component of a Huffman scan, with the tables that were in force when the scan began. A scan with one kind
// of code has it in both.
struct ScanComponent {
  int index = 0;                           // in the frame
  int blocks_across = 1, blocks_down = 1;  // in one MCU
  QuantTable quant{};
  HuffmanSpec dc_table, ac_table;

  int blocks() const { return blocks_across * blocks_down; }
};

struct Scan {
  Coding coding = Coding::Blocks;
  Band band;
  int predictor = 1;
  bool is_broken = false;  // a progressive one that libjpeg refuses. Those before it still make a picture
  int component_count = 0;
  std::array<ScanComponent, kMaxComponents> components{};
  int mcus_across = 0, mcu_count = 0;
  int blocks_in_mcu = 0;
  int mcus_in_interval = 0;  // all of them without restart markers

  int interval_count() const { return divide_up(mcu_count, mcus_in_interval); }
  int mcus_of(int interval) const {
    return std::min(mcus_in_interval, mcu_count - interval * mcus_in_interval);
  }
};

}  // namespace cudaimage::jpeg
