#include "kernels/color/each_pixel.hpp"

#include "kernels/color/deep_alpha.hpp"
#include "kernels/color/deep_conversion.hpp"
#include "kernels/color/from_deep_planes.hpp"
#include "kernels/core/block.cuh"

namespace cudaimage::color {
namespace {

constexpr int kThreads = 128, kThreadRows = 4;

template <class Job>
__global__ void __launch_bounds__(kThreads) each_pixel_kernel(const __grid_constant__ Job job) {
  const auto x = static_cast<int>(blockIdx.y * kThreads + threadIdx.x);
  const auto top = static_cast<int>(blockIdx.x) * kThreadRows;
  if (x >= job.width) return;
#pragma unroll 1
  for (int y = top; y < min(top + kThreadRows, job.height); ++y) job.convert_pixel(x, y);
}

}  // namespace

template <class Job>
void add_pixel_job(KernelChain& chain, const Job& job) {
  // Rows go first in the grid, where it has no limit of 65535.
  chain.add(&each_pixel_kernel<Job>,
            {dim3(divide_up(job.height, kThreadRows), divide_up(job.width, kThreads)), kThreads}, job);
}

template void add_pixel_job(KernelChain&, const DeepAlpha&);
template void add_pixel_job(KernelChain&, const DeepConversion&);
template void add_pixel_job(KernelChain&, const DepthSettling&);
template void add_pixel_job(KernelChain&, const FromDeepPlanes&);

}  // namespace cudaimage::color
