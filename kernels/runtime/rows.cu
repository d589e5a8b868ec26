#include "kernels/runtime/kernel.cuh"
#include "kernels/runtime/rows.hpp"

namespace cudaimage {
namespace {

constexpr unsigned kThreads = 256;

// A thread takes 16 bytes of a row.
struct CopyRows : Stage<kThreads> {
  __device__ static void run(const RowCopy& copy, size_t row_vectors) {
    const size_t index = size_t{blockIdx.x} * kThreads + threadIdx.x;
    const auto y = static_cast<ptrdiff_t>(index / row_vectors);
    if (y >= copy.rows) return;
    const size_t x = index % row_vectors * sizeof(uint4), count = min(copy.row_bytes - x, sizeof(uint4));
    uint8_t* to = copy.to.data + y * copy.to.stride + x;
    const uint8_t* from = copy.from.data ? copy.from.data + y * copy.from.stride + x : nullptr;
    if (count == sizeof(uint4) && is_aligned(to, sizeof(uint4)) && is_aligned(from, sizeof(uint4))) {
      const unsigned word = copy.value * 0x01010101U;
      *reinterpret_cast<uint4*>(to) =
          from ? *reinterpret_cast<const uint4*>(from) : uint4{word, word, word, word};
      return;
    }
    for (size_t byte = 0; byte < count; ++byte) to[byte] = from ? from[byte] : copy.value;
  }
};

}  // namespace

void launch_row_copy(const RowCopy& copy, Stream& stream) {
  const size_t row_vectors = divide_up(copy.row_bytes, sizeof(uint4));
  const auto blocks = static_cast<unsigned>(divide_up<size_t>(row_vectors * copy.rows, kThreads));
  if (blocks > 0) launch(stream, kernel_of<CopyRows>(), {blocks, kThreads}, copy, row_vectors);
}

bool has_code_for_current_device() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, kernel_of<CopyRows>().alone) == cudaSuccess;
}

}  // namespace cudaimage
