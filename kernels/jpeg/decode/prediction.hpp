// The predictors of lossless JPEG (T.81, annex H). All sums are modulo 65536.
#pragma once

#include "kernels/core/image.hpp"
#include "kernels/jpeg/decode/code_table.hpp"

namespace cudaimage::jpeg {

CUDAIMAGE_HOST_DEVICE uint16_t* row_of(const ComponentView& plane, int y) {
  return reinterpret_cast<uint16_t*>(plane.at(0, y));
}

CUDAIMAGE_HOST_DEVICE int predict(int predictor, int left, int above, int above_left) {
  if (predictor <= 3) return predictor == 1 ? left : (predictor == 2 ? above : above_left);
  if (predictor == 4) return left + above - above_left;
  if (predictor == 5) return left + ((above - above_left) >> 1);
  return predictor == 6 ? above + ((left - above_left) >> 1) : (left + above) >> 1;
}

// Of the first sample in an interval. It is also the grey of rows whose data is missing.
CUDAIMAGE_HOST_DEVICE int first_prediction(int precision, int point_transform) {
  return 1 << (precision - point_transform - 1);
}

// `window` starts with the symbol.
CUDAIMAGE_HOST_DEVICE uint16_t lossless_difference(Symbol symbol, uint32_t window) {
  return static_cast<uint16_t>(symbol.advance() == Symbol::kLargestCategory ? 32768 : symbol.value(window));
}

}  // namespace cudaimage::jpeg
