// What a file's SOF and SOS segments say about its picture.
#pragma once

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
  bool progressive = false, arithmetic = false;
  int max_sampling_x = 1, max_sampling_y = 1;
  int component_count = 0;
  std::array<Component, kMaxComponents> components{};

  bool sequential_huffman() const { return !progressive && !arithmetic; }
  int mcus_across() const { return divide_up(width, kBlockSide * max_sampling_x); }
  int mcus_down() const { return divide_up(height, kBlockSide * max_sampling_y); }
};

// A component of a sequential Huffman scan, with the tables that were in force when the scan began.
struct ScanComponent {
  int index = 0;                           // in the frame
  int blocks_across = 1, blocks_down = 1;  // in one MCU
  QuantTable quant{};
  HuffmanSpec dc_table, ac_table;

  int blocks() const { return blocks_across * blocks_down; }
};

struct Scan {
  int component_count = 0;
  std::array<ScanComponent, kMaxComponents> components{};
  int mcus_across = 0, mcu_count = 0;
  int blocks_in_mcu = 0;
  int mcus_in_interval = 0;  // all of them without restart markers

  int interval_count() const { return divide_up(mcu_count, mcus_in_interval); }
};

}  // namespace cudaimage::jpeg
