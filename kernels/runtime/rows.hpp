// Copies and fills as kernels, which the pictures of a batch can share.
#pragma once

#include "kernels/runtime/stream.hpp"

namespace cudaimage {

struct RowCopy {
  Plane to, from;  // without a source, the rows are filled with `value`
  size_t row_bytes;
  int rows;
  uint8_t value = 0;
};

void launch_row_copy(const RowCopy& copy, Stream& stream);

// Whether this build holds code, such as that kernel, that the current context's GPU can run.
bool has_code_for_current_device();

}  // namespace cudaimage
