#pragma once

#include "kernels/jpeg/encode/cuda/coding_tables.hpp"
#include "kernels/jpeg/encode/frame.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage::jpeg::encoder {

// Writes frame.sample_count() quantised coefficients, for libjpeg to code: the blocks in the order of an
// interleaved scan, each in row-major order.
void compute_coefficients(const Frame& frame, const CodingTables* tables, int16_t* coefficients,
                          Stream& stream);

}  // namespace cudaimage::jpeg::encoder
