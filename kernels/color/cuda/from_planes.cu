// Makes the output from the planes, a run of pixels for each thread.
#include <cstdlib>

#include "kernels/color/from_planes_run.hpp"
#include "kernels/color/to_srgb_run.hpp"
#include "kernels/core/block.cuh"
#include "kernels/runtime/kernel.cuh"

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

struct ConvertToRgb : Stage<kThreads> {
  __device__ static void run(const RgbConversion& conversion) {
    if (run_x() < conversion.target.width && run_y() < conversion.target.height)
      convert_rgb_run(conversion, run_x(), run_y());
  }
};

struct ConvertToYuv : Stage<kThreads> {
  __device__ static void run(GridLayer layer, const YuvConversion& conversion) {
    const ComponentConversion& part = conversion.components[layer.index];
    if (run_x() < part.target.width && run_y() < part.target.height)
      convert_component_run(conversion, part, run_x(), run_y());
  }
};

struct ConvertToSrgb : Stage<kThreads> {
  __device__ static void run(const SrgbConversion& conversion) {
    if (run_x() < conversion.planes[0].width && run_y() < conversion.planes[0].height)
      convert_srgb_run(conversion, run_x(), run_y());
  }
};

}  // namespace

void launch_conversion(Stream& stream, const SrgbConversion& conversion) {
  launch(stream, kernel_of<ConvertToSrgb>(), shape_for(conversion.planes[0], 1), conversion);
}

void launch_conversion(Stream& stream, const RgbConversion& conversion) {
  launch(stream, kernel_of<ConvertToRgb>(), shape_for(conversion.target, 1), conversion);
}

void launch_conversion(Stream& stream, const YuvConversion& conversion) {
  if (conversion.component_count == 0) return;
  const Target& largest = conversion.components[0].target;
  launch(stream, kernel_of<ConvertToYuv>(), shape_for(largest, conversion.component_count), conversion);
}

}  // namespace cudaimage::color
