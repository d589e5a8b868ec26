#include "kernels/jpeg/decode/cpu/block_group.hpp"

#include <cstring>

#include "kernels/jpeg/decode/block_output.hpp"

#define HWY_TARGET_INCLUDE "kernels/jpeg/decode/cpu/block_group.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::jpeg::HWY_NAMESPACE {
namespace {

constexpr int kLanes = BlockGroup::kLanes;

constexpr auto kZigzagIndex = [] {
  std::array<uint8_t, kBlockSize> indices{};
  for (int index = 0; index < kBlockSize; ++index) indices[kZigzag[index]] = index;
  return indices;
}();

// inverse_dct(), with a loop over the lanes around each step, which the compiler vectorises.
HWY_FLATTEN void transform_group(const int16_t* __restrict coefficients, const uint16_t* __restrict quant,
                                 uint2* __restrict rows) {
  using namespace idct;
  const auto lanes_at = [&](int position) { return coefficients + kZigzagIndex[position] * kLanes; };
  int16_t below_first_row[kLanes] = {};
  for (int lane = 0; lane < kLanes; ++lane) {
#pragma GCC unroll 64
    for (int position = kBlockSide; position < kBlockSize; ++position)
      below_first_row[lane] |= lanes_at(position)[lane];
  }
  alignas(64) int values[kBlockSide][kBlockSide][kLanes];
#pragma GCC unroll 1
  for (int column = 0; column < kBlockSide; ++column) {
    for (int lane = 0; lane < kLanes; ++lane) {
      int line[kBlockSide];
#pragma GCC unroll 8
      for (int row = 0; row < kBlockSide; ++row) {
        const int position = row * kBlockSide + column;
        const auto value = static_cast<int16_t>(lanes_at(position)[lane] * quant[kZigzagIndex[position]]);
        line[row] = below_first_row[lane] == 0 ? column_input(value, row == 0, true)
                                               : column_input(value, row == 0, false);
      }
      transform_line<1, kColumnShift>(line);
#pragma GCC unroll 8
      for (int row = 0; row < kBlockSide; ++row) values[row][column][lane] = row_input(line[row]);
    }
  }
#pragma GCC unroll 1
  for (int row = 0; row < kBlockSide; ++row) {
    for (int lane = 0; lane < kLanes; ++lane) {
      int line[kBlockSide];
#pragma GCC unroll 8
      for (int column = 0; column < kBlockSide; ++column) line[column] = values[row][column][lane];
      transform_line<1, kRowShift>(line);
      rows[row * kLanes + lane].x = pack_samples(line);
      rows[row * kLanes + lane].y = pack_samples(line + 4);
    }
  }
}

}  // namespace
}  // namespace cudaimage::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::jpeg {

HWY_EXPORT(transform_group);

void write_group(const BlockGroup& group, std::span<const BlockPlace> places, const QuantTable& quant,
                 int precision, const ComponentView& shared_plane) {
  constexpr int kLanes = BlockGroup::kLanes;
  const ComponentView plane = shared_plane;  // which the stores cannot alias
  if (plane.width == 0) return;
  if (precision > 8) {
    for (size_t lane = 0; lane < places.size(); ++lane) {
      write_block<12, kLanes>(group.coefficients + lane, quant.data(), plane, places[lane].x * kBlockSide,
                              places[lane].y * kBlockSide);
    }
    return;
  }
  alignas(64) uint2 rows[kBlockSide * kLanes];
  HWY_DYNAMIC_DISPATCH(transform_group)(group.coefficients, quant.data(), rows);
  for (size_t lane = 0; lane < places.size(); ++lane) {
    const int x = places[lane].x * kBlockSide, y = places[lane].y * kBlockSide;
    const auto copy = [&](int width, int height) {
      for (int row = 0; row < height; ++row)
        std::memcpy(plane.data + (y + row) * plane.stride + x, &rows[row * kLanes + lane], width);
    };
    if (x + kBlockSide <= plane.width && y + kBlockSide <= plane.height) {
      copy(kBlockSide, kBlockSide);
    } else if (x < plane.width) {
      copy(std::min(plane.width - x, kBlockSide), std::min(plane.height - y, kBlockSide));
    }
  }
}

}  // namespace cudaimage::jpeg
#endif
