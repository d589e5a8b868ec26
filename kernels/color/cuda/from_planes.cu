// Makes the output from the planes, a run of pixels for each thread.
#include <cstdlib>

#include "kernels/color/from_planes_run.hpp"
#include "kernels/color/to_srgb_run.hpp"
#include "kernels/core/block.cuh"

namespace cudaimage::color {
namespace {

constexpr unsigned kThreads = 128;

// A warp lies along a row of the output, which is a column of the file if the picture is turned on its side.
LaunchShape shape_for(const Target& target, int layers) {
  const bool on_its_side = std::abs(target.step_x) > std::abs(target.step_y);
  const unsigned across = on_its_side ? 1 : kWarpSize;
  const dim3 block(across, kThreads / across);
  return {dim3(divide_up<unsigned>(target.width, block.x * kRunPixels),
               divide_up<unsigned>(target.height, block.y), layers),
          block};
}

__device__ int run_x() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x) * kRunPixels; }
__device__ int run_y() { return static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y); }

__global__ void __launch_bounds__(kThreads) convert_to_rgb(const __grid_constant__ RgbConversion conversion) {
  if (run_x() < conversion.target.width && run_y() < conversion.target.height)
    convert_rgb_run(conversion, run_x(), run_y());
}

__global__ void __launch_bounds__(kThreads) convert_to_yuv(const __grid_constant__ YuvConversion conversion) {
  const ComponentConversion& part = conversion.components[blockIdx.z];
  if (run_x() < part.target.width && run_y() < part.target.height)
    convert_component_run(conversion, part, run_x(), run_y());
}

__global__ void __launch_bounds__(kThreads)
    convert_to_srgb(const __grid_constant__ SrgbConversion conversion) {
  if (run_x() < conversion.planes[0].width && run_y() < conversion.planes[0].height)
    convert_srgb_run(conversion, run_x(), run_y());
}

}  // namespace

void add_conversion(KernelChain& chain, const SrgbConversion& conversion) {
  chain.add(convert_to_srgb, shape_for(conversion.planes[0], 1), conversion);
}

void add_conversion(KernelChain& chain, const RgbConversion& conversion) {
  chain.add(convert_to_rgb, shape_for(conversion.target, 1), conversion);
}

void add_conversion(KernelChain& chain, const YuvConversion& conversion) {
  if (conversion.component_count == 0) return;
  const Target& largest = conversion.components[0].target;
  chain.add(convert_to_yuv, shape_for(largest, conversion.component_count), conversion);
}

}  // namespace cudaimage::color
