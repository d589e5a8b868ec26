// libjpeg-turbo's guess at the low frequencies that an incomplete progressive file lacks, from the DC
// coefficients of the 5x5 blocks around.
#pragma once

#include <span>

#include "kernels/jpeg/decode/layout.hpp"

namespace cudaimage::jpeg {

// A component's DC coefficients, for whole MCUs.
struct DcPlane {
  int16_t* values;
  int pitch;

  CUDAIMAGE_HOST_DEVICE int16_t& at(int x, int y) const { return values[size_t(y) * pitch + x]; }
};

// For one component.
struct Smoothing {
  static constexpr int kGuessed = 10;  // in zigzag order, with the DC coefficient

  bool wanted;
  // Version 3.0.1 changed which blocks stand in at the edges. A file looks as this system's libjpeg shows it.
  bool has_old_edges;
  // The lowest bit that is known of each coefficient; -1 for none. The second row is without the last scan.
  int8_t low_bits[2][kGuessed];
  int last_whole_mcu_row;  // that the last scan reached
  int blocks_across, blocks_down, sampling_y, mcu_rows;

  // `quant` is in zigzag order too.
  template <int kStep>
  CUDAIMAGE_HOST_DEVICE void apply(int16_t* coefficients, const uint16_t* quant, const DcPlane& dc, int x,
                                   int y) const {
    const int8_t* known = low_bits[y / sampling_y > last_whole_mcu_row];
    bool has_only_dc = true;
    for (int index = 1; index < kGuessed; ++index) has_only_dc &= known[index] < 0;
    int around[5][5];
    gather(around, dc, x, y);
    for (int index = has_only_dc ? 0 : 1; index < (has_only_dc ? kGuessed : 6); ++index) {
      if (index > 0 && (known[index] == 0 || coefficients[index * kStep] != 0)) continue;
      const int64_t sum = int64_t{quant[0]} * weighted_sum(around, index, has_only_dc);
      auto size = static_cast<int>(((sum < 0 ? -sum : sum) + (quant[index] << 7)) / (quant[index] << 8));
      if (index > 0 && known[index] > 0 && size >= 1 << known[index]) size = (1 << known[index]) - 1;
      coefficients[index * kStep] = static_cast<int16_t>(sum < 0 ? -size : size);
    }
  }

 private:
  CUDAIMAGE_HOST_DEVICE void gather(int (&around)[5][5], const DcPlane& dc, int x, int y) const {
    const int mcu_row = y / sampling_y, in_mcu = y % sampling_y, last = mcu_rows - 1;
    const int mcu_height = mcu_row < last ? sampling_y : blocks_down - last * sampling_y;
    const int place = mcu_row * mcu_height + in_mcu, places = mcu_rows * mcu_height;
    const auto reaches_up = [&](int distance) {
      return has_old_edges ? in_mcu >= distance || mcu_row >= distance : place >= distance;
    };
    const auto reaches_down = [&](int distance) {
      return has_old_edges ? in_mcu + distance < mcu_height || mcu_row + distance <= last
                           : place + distance < places;
    };
    const int above = reaches_up(1) ? y - 1 : y, below = reaches_down(1) ? y + 1 : y;
    const int rows[] = {reaches_up(2) ? y - 2 : above, above, y, below, reaches_down(2) ? y + 2 : below};
    for (int column = 0; column < 5; ++column) {
      const bool wraps = has_old_edges && blocks_across == 2 && x + column >= 4;
      const int from = wraps ? 0 : clamp(x + column - 2, 0, blocks_across - 1);
      for (int row = 0; row < 5; ++row) around[row][column] = dc.at(from, rows[row]);
    }
  }

  // The weights are even or odd along each axis, as the frequency is, so a quarter of them is listed: from
  // the centre outward, for a frequency that is at least as high across as down.
  static CUDAIMAGE_HOST_DEVICE int weighted_sum(const int (&around)[5][5], int index, bool has_only_dc) {
    struct Quarter {
      int16_t weights[3][3];
    };
    constexpr int8_t kDown[kGuessed] = {0, 0, 1, 2, 1, 0, 0, 1, 2, 3},
                     kAcross[kGuessed] = {0, 1, 0, 0, 1, 2, 3, 2, 1, 0};
    constexpr int8_t kQuarterOf[kGuessed] = {0, 1, 1, 2, 3, 2, 4, 5, 5, 4};
    constexpr Quarter kFromDcAlone[] = {
        {{{152, 42, -8}, {42, 6, -6}, {-8, -6, -2}}}, {{{0, -38, 3}, {0, -13, 3}, {0, 1, 1}}},
        {{{-14, 7, 1}, {-5, 2, 0}, {0, 0, 0}}},       {{{0, 0, 0}, {0, 9, 0}, {0, 0, -1}}},
        {{{0, -2, 0}, {0, -1, 0}, {0, 0, 0}}},        {{{0, 0, 0}, {3, -1, 0}, {0, 0, 0}}}};
    constexpr Quarter kBesideAc[] = {
        {}, {{{0, -50, 7}}}, {{{-24, 13, -1}}}, {{{0, 0, 0}, {0, 10, -1}, {0, -1, 0}}}};
    const Quarter& quarter = (has_only_dc ? kFromDcAlone : kBesideAc)[kQuarterOf[index]];
    int sum = 0;
    for (int tap = 0; tap < 25; ++tap) {
      const int dy = tap / 5 - 2, dx = tap % 5 - 2, far_y = dy < 0 ? -dy : dy, far_x = dx < 0 ? -dx : dx;
      const int weight =
          kAcross[index] >= kDown[index] ? quarter.weights[far_y][far_x] : quarter.weights[far_x][far_y];
      const bool negated = (dy < 0 && kDown[index] % 2 == 1) != (dx < 0 && kAcross[index] % 2 == 1);
      sum += (negated ? -weight : weight) * around[tap / 5][tap % 5];
    }
    return sum;
  }
};

using Smoothings = std::array<Smoothing, kMaxComponents>;

// Whether the file's scans leave something to guess.
bool needs_smoothing(const FileLayout& layout);

// For such a file. `whole_mcus` tells for each interval of its last scan how many MCUs had all their data.
Smoothings plan_smoothing(const FileLayout& layout, std::span<const uint32_t> whole_mcus);

}  // namespace cudaimage::jpeg
