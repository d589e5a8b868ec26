// The orthonormal DCT of 8x8 samples. A spectrum comes transposed, which nothing here minds.
#pragma once

#include "kernels/denoise/patch.hpp"

namespace cudaimage::denoising {

inline constexpr int kBlock = 8;
using Block = Patch<kBlock>;

namespace dct {

// Half the cosines of so many sixteenths of pi.
inline constexpr float kCos1 = 0.49039264F, kCos2 = 0.46193977F, kCos3 = 0.41573481F, kCos4 = 0.35355339F,
                       kCos5 = 0.27778512F, kCos6 = 0.19134172F, kCos7 = 0.09754516F;

// The odd half is the same in both directions.
CUDAIMAGE_HOST_DEVICE void odd_half(Row<8> a, Row<8> b, Row<8> c, Row<8> d, Row<8> (&to)[4]) {
  to[0] = a * kCos1 + b * kCos3 + c * kCos5 + d * kCos7;
  to[1] = a * kCos3 - b * kCos7 - c * kCos1 - d * kCos5;
  to[2] = a * kCos5 - b * kCos1 + c * kCos7 + d * kCos3;
  to[3] = a * kCos7 - b * kCos5 + c * kCos3 - d * kCos1;
}

CUDAIMAGE_HOST_DEVICE Block of_columns(const Block& block) {
  const Row<8>* rows = block.rows;
  Row<8> odd[4];
  odd_half(rows[0] - rows[7], rows[1] - rows[6], rows[2] - rows[5], rows[3] - rows[4], odd);
  const Row<8> a = rows[0] + rows[7], b = rows[1] + rows[6], c = rows[2] + rows[5], d = rows[3] + rows[4];
  const Row<8> outer = (a + d) * kCos4, inner = (b + c) * kCos4;
  return {{outer + inner, odd[0], (a - d) * kCos2 + (b - c) * kCos6, odd[1], outer - inner, odd[2],
           (a - d) * kCos6 - (b - c) * kCos2, odd[3]}};
}

CUDAIMAGE_HOST_DEVICE Block inverse_of_columns(const Block& block) {
  const Row<8>* rows = block.rows;
  Row<8> odd[4];
  odd_half(rows[1], rows[3], rows[5], rows[7], odd);
  const Row<8> outer = (rows[0] + rows[4]) * kCos4, inner = (rows[0] - rows[4]) * kCos4;
  const Row<8> wide = rows[2] * kCos2 + rows[6] * kCos6, narrow = rows[2] * kCos6 - rows[6] * kCos2;
  const Row<8> even[4] = {outer + wide, inner + narrow, inner - narrow, outer - wide};
  return Block::of([&](int y) { return y < 4 ? even[y] + odd[y] : even[7 - y] - odd[7 - y]; });
}

// In the steps that a CPU's shuffles take. On a GPU, it only renames registers.
CUDAIMAGE_HOST_DEVICE Block transposed(const Block& block) {
  const Block pairs = Block::of([&](int y) {
    const Row<8> a = block.rows[y & 6], b = block.rows[y | 1];
    return y % 2 == 0 ? shuffled<0, 8, 1, 9, 4, 12, 5, 13>(a, b) : shuffled<2, 10, 3, 11, 6, 14, 7, 15>(a, b);
  });
  const Block fours = Block::of([&](int y) {
    const Row<8> a = pairs.rows[(y & 4) + y % 4 / 2], b = pairs.rows[(y & 4) + y % 4 / 2 + 2];
    return y % 2 == 0 ? shuffled<0, 1, 8, 9, 4, 5, 12, 13>(a, b) : shuffled<2, 3, 10, 11, 6, 7, 14, 15>(a, b);
  });
  return Block::of([&](int y) {
    const Row<8> a = fours.rows[y % 4], b = fours.rows[y | 4];
    return y < 4 ? shuffled<0, 1, 2, 3, 8, 9, 10, 11>(a, b) : shuffled<4, 5, 6, 7, 12, 13, 14, 15>(a, b);
  });
}

}  // namespace dct

CUDAIMAGE_HOST_DEVICE Block spectrum_of(const Block& samples) {
  return dct::of_columns(dct::transposed(dct::of_columns(samples)));
}

CUDAIMAGE_HOST_DEVICE Block samples_from(const Block& spectrum) {
  return dct::inverse_of_columns(dct::transposed(dct::inverse_of_columns(spectrum)));
}

}  // namespace cudaimage::denoising
