// The CPU transforms several blocks at once, one in each lane of its vectors.
#pragma once

#include <span>

#include "kernels/core/image.hpp"
#include "kernels/jpeg/syntax/tables.hpp"

namespace cudaimage::jpeg {

struct alignas(64) BlockGroup {
  static constexpr int kLanes = 32;

  int16_t coefficients[kBlockSize * kLanes];  // in zigzag order

  // Its coefficients lie kLanes apart.
  int16_t* block(int lane) { return coefficients + lane; }
};

// Blocks that follow one another in a progressive plane of whole MCUs.
struct AcGroup {
  BlockGroup blocks;
  uint64_t nonzero[BlockGroup::kLanes];  // a bit for each coefficient
};

struct BlockPlace {
  int x, y;  // in blocks
};

// Writes the samples of the first places.size() blocks, as far as they lie in the plane. `quant` is in zigzag
// order.
void write_group(const BlockGroup& group, std::span<const BlockPlace> places, const QuantTable& quant,
                 int precision, const ComponentView& plane);

}  // namespace cudaimage::jpeg
