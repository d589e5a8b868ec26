#include "kernels/color/each_pixel.hpp"

#include "kernels/color/deep_alpha.hpp"
#include "kernels/color/deep_conversion.hpp"
#include "kernels/color/from_deep_planes.hpp"
#include "kernels/core/block.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::color {
namespace {

constexpr int kThreads = 128, kThreadRows = 4;

template <class Job>
struct EachPixel : Stage<kThreads> {
  __device__ static void run(const Job& job) {
    const auto x = static_cast<int>(blockIdx.y * kThreads + threadIdx.x);
    const auto top = static_cast<int>(blockIdx.x) * kThreadRows;
    if (x >= job.width) return;
#pragma unroll 1
    for (int y = top; y < min(top + kThreadRows, job.height); ++y) job.convert_pixel(x, y);
  }
};

}  // namespace

template <class Job>
void launch_pixel_job(Stream& stream, const Job& job) {
  // Rows go first in the grid, where it has no limit of 65535.
  launch(stream, kernel_of<EachPixel<Job>>(),
         {dim3(divide_up(job.height, kThreadRows), divide_up(job.width, kThreads)), kThreads}, job);
}

template void launch_pixel_job(Stream&, const DeepAlpha&);
template void launch_pixel_job(Stream&, const DeepConversion&);
template void launch_pixel_job(Stream&, const DepthSettling&);
template void launch_pixel_job(Stream&, const FromDeepPlanes&);

}  // namespace cudaimage::color
