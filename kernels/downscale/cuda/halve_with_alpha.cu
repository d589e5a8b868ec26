// The mean of 2x2 blocks, weighed by alpha, in one pass over memory where the general way takes three.
#include "kernels/downscale/alpha.hpp"
#include "kernels/downscale/cuda/planes.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::scaling {
namespace {

constexpr int kBlockRows = 8;  // one for each warp
constexpr int kRowsPerThread = 2;
constexpr int kThreadBytes = kChunkBytes / 2;  // two pixels of the target

// As many as a multiprocessor has threads for.
#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000)
constexpr int kResidentBlocks = 8;
#else
[[maybe_unused]] constexpr int kResidentBlocks = 4;
#endif

struct HalveJob {
  PlanePair planes;
  int target_bytes, target_rows;
};

// With the half that rounds their means.
__device__ __forceinline__ SplitPixel sums_of(SplitPixel first, SplitPixel second, SplitPixel third,
                                              SplitPixel fourth) {
  constexpr uint32_t kHalves = 0x00020002;
  return {first.evens + second.evens + third.evens + fourth.evens + kHalves,
          first.odds + second.odds + third.odds + fourth.odds + kHalves};
}

__device__ __forceinline__ uint32_t mean(SplitPixel sums) {
  return __byte_perm(sums.evens << 6, sums.odds << 6, 0x7351);
}

// Most pixels are opaque, and need no weighing.
__device__ __forceinline__ uint2 weighed_means(const uint4& upper, const uint4& lower, int alpha_shift) {
  const uint32_t common = upper.x & upper.y & upper.z & upper.w & lower.x & lower.y & lower.z & lower.w;
  const auto plain_mean = [](auto... pixels) { return mean(sums_of(split(pixels)...)); };
  if ((common >> alpha_shift & 0xff) == 0xff)
    return {plain_mean(upper.x, upper.y, lower.x, lower.y), plain_mean(upper.z, upper.w, lower.z, lower.w)};
  const auto weighed_mean = [alpha_shift](auto... pixels) {
    return unpremultiplied(mean(sums_of(split_and_premultiplied(pixels, alpha_shift)...)), alpha_shift);
  };
  return {weighed_mean(upper.x, upper.y, lower.x, lower.y), weighed_mean(upper.z, upper.w, lower.z, lower.w)};
}

template <int kAlphaShift>
struct HalveWithAlpha : Stage<kBlockRows * kWarpSize, kResidentBlocks> {
  __device__ static void run(const HalveJob& job) {
    const auto byte = static_cast<int>((blockIdx.x * kWarpSize + threadIdx.x) * kThreadBytes);
    const auto first_row = static_cast<int>((blockIdx.y * kBlockRows + threadIdx.y) * kRowsPerThread);
    if (byte >= job.target_bytes || first_row >= job.target_rows) return;
    const auto own_row = [&](int index) { return min(first_row + index, job.target_rows - 1); };
    uint4 chunks[2 * kRowsPerThread];
#pragma unroll
    for (int row = 0; row < 2 * kRowsPerThread; ++row)
      chunks[row] = load_aligned_chunk(job.planes.source.row(2 * own_row(row / 2) + row % 2) + 2 * byte);
#pragma unroll
    for (int row = 0; row < kRowsPerThread; ++row) {
      store_eight(job.planes.target.row(own_row(row)) + byte,
                  weighed_means(chunks[2 * row], chunks[2 * row + 1], kAlphaShift), job.target_bytes - byte);
    }
  }
};

}  // namespace

bool halve_with_alpha_on_gpu(const ImageView& input, const ImageView& output, Stream& stream) {
  const PlanePair planes{rows_of(input.planes[0]), rows_of(output.planes[0])};
  if (!sources_aligned({planes})) return false;
  const auto bytes = static_cast<int>(output.row_bytes(0));
  launch(stream,
         alpha_shift_of(input) == 0 ? kernel_of<HalveWithAlpha<0>>() : kernel_of<HalveWithAlpha<24>>(),
         {dim3(divide_up(bytes, kWarpSize * kThreadBytes),
               divide_up(output.height, kBlockRows * kRowsPerThread)),
          dim3(kWarpSize, kBlockRows)},
         {planes, bytes, output.height});
  return true;
}

}  // namespace cudaimage::scaling
