// The mean of 2x2 blocks, weighed by alpha, in one pass over memory where the general way takes three.
#include "kernels/downscale/alpha.hpp"
#include "kernels/downscale/cuda/planes.cuh"

namespace cudaimage::scaling {
namespace {

constexpr int kThreads = 256;
constexpr int kThreadBytes = kChunkBytes / 2;  // two pixels of the target

struct HalveJob {
  PlanePair planes;
  int target_bytes, alpha_shift;
};

__device__ __forceinline__ uint32_t weighed_mean(const uint32_t (&block)[4], int alpha_shift) {
  constexpr uint32_t kEvenBytes = 0x00ff00ff;
  constexpr uint32_t kHalves = 0x00020002;
  uint32_t even = kHalves, odd = kHalves;
#pragma unroll
  for (int index = 0; index < 4; ++index) {
    const uint32_t pixel = premultiplied(block[index], alpha_shift);
    even += pixel & kEvenBytes;
    odd += pixel >> 8 & kEvenBytes;
  }
  return unpremultiplied((even >> 2 & kEvenBytes) | (odd >> 2 & kEvenBytes) << 8, alpha_shift);
}

__global__ void __launch_bounds__(kThreads) halve_with_alpha_kernel(const __grid_constant__ HalveJob job) {
  const auto byte = static_cast<int>((blockIdx.y * kThreads + threadIdx.x) * kThreadBytes);
  const auto row = static_cast<int>(blockIdx.x);
  if (byte >= job.target_bytes) return;
  const uint4 upper = load_aligned_chunk(job.planes.source.row(2 * row) + 2 * byte);
  const uint4 lower = load_aligned_chunk(job.planes.source.row(2 * row + 1) + 2 * byte);
  store_eight(job.planes.target.row(row) + byte,
              {weighed_mean({upper.x, upper.y, lower.x, lower.y}, job.alpha_shift),
               weighed_mean({upper.z, upper.w, lower.z, lower.w}, job.alpha_shift)},
              job.target_bytes - byte);
}

}  // namespace

bool halve_with_alpha_on_gpu(const ImageView& input, const ImageView& output, Stream& stream) {
  const PlanePair planes{rows_of(input.planes[0]), rows_of(output.planes[0])};
  if (!sources_aligned({planes})) return false;
  const auto bytes = static_cast<int>(output.row_bytes(0));
  launch(stream, halve_with_alpha_kernel,
         {dim3(output.height, divide_up(bytes, kThreads * kThreadBytes)), kThreads},
         {planes, bytes, alpha_shift_of(input)});
  return true;
}

}  // namespace cudaimage::scaling
