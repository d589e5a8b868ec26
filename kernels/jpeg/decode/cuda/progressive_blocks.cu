// Turns the blocks of a progressive file into samples, a thread for each. It decodes the block's part of
// every AC scan in turn, so coefficients never leave shared memory.
#include "kernels/core/block.cuh"
#include "kernels/jpeg/decode/block_output.hpp"
#include "kernels/jpeg/decode/cuda/stages.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::jpeg {
namespace {

constexpr unsigned kThreads = 128;

__device__ __attribute__((noinline)) void smooth(int16_t* coefficients, const ComponentOutput& component,
                                                 int x, int y) {
  component.smoothing.apply<kWarpSize>(coefficients, component.quant, component.dc, x, y);
}

template <int kPrecision>
struct DecodeProgressiveBlocks : Stage<kThreads, 4> {
  __device__ static void run(const ProgressiveOutput& output) {
    __shared__ int16_t all_coefficients[kThreads * kBlockSize];
    const ComponentOutput& component = output.components[blockIdx.y];
    const uint32_t block = blockIdx.x * kThreads + threadIdx.x;
    if (block >= component.blocks || component.plane.width == 0) return;
    // A warp's coefficients are interleaved.
    const unsigned lane = threadIdx.x % kWarpSize;
    int16_t* coefficients = all_coefficients + (threadIdx.x - lane) * kBlockSize + lane;
#pragma unroll
    for (int index = 1; index < kBlockSize; ++index) coefficients[index * kWarpSize] = 0;

    Mask nonzero = 0;
    for (uint32_t index = component.first_scan; index < component.end_scan; ++index) {
      const AcScan& scan = output.scans[index];
      const uint32_t start = scan.starts[block];
      if (start == kNoStart) continue;
      BandReader reader = scan.reader(block / scan.interval_blocks, {start & ~kInRun, start / kInRun});
      reader.decode_into<kWarpSize>(coefficients, nonzero);
    }
    const auto x = static_cast<int>(block % component.blocks_across),
               y = static_cast<int>(block / component.blocks_across);
    coefficients[0] = component.dc.at(x, y);
    if (component.smoothing.wanted) smooth(coefficients, component, x, y);
    write_block<kPrecision, kWarpSize>(coefficients, component.quant, component.plane, x * kBlockSide,
                                       y * kBlockSide);
  }
};

}  // namespace

void launch_progressive_output(Stream& stream, const ProgressiveOutput& output, const Frame& frame) {
  uint32_t blocks = 0;
  for (const ComponentOutput& component : output.components) blocks = std::max(blocks, component.blocks);
  launch(stream,
         frame.precision == 8 ? kernel_of<DecodeProgressiveBlocks<8>>()
                              : kernel_of<DecodeProgressiveBlocks<12>>(),
         {dim3(divide_up(blocks, kThreads), frame.component_count), kThreads}, output);
}

}  // namespace cudaimage::jpeg
