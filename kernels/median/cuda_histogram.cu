// Large windows in 8 bits: the sliding histogram, straight on the picture.
#include "kernels/core/launch.hpp"
#include "kernels/median/cuda_sliding_histogram.cuh"

namespace cudaimage {
namespace {

__global__ void __launch_bounds__(sliding::kThreads)
    median_histogram_kernel(const __grid_constant__ MedianJob job, int strip_height) {
  const MedianChannel& channel = job.channels[blockIdx.x];
  const ComponentView output = channel.output;
  const Rectangle area = tile_area(output, blockIdx.y, blockIdx.z, sliding::kStripWidth, strip_height);
  if (area.width <= 0 || area.height <= 0) return;
  sliding::filter_strip(job, channel, area, [&](int x, int y, sliding::Selection median) {
    *output.at(x, y) = static_cast<uint8_t>(median.bin);
  });
}

int strip_count(const MedianJob& job, int strip_height) {
  int count = 0;
  for (int index = 0; index < job.channel_count; ++index) {
    const ComponentView& view = job.channels[index].input;
    count += divide_up(view.width, sliding::kStripWidth) * divide_up(view.height, strip_height);
  }
  return count;
}

// Each strip starts by counting a whole window, so there are no more of them than can run at once.
int choose_strip_height(const MedianJob& job, const DeviceLimits& limits) {
  const int height = job.channels[0].input.height;
  const int resident = sliding::resident_blocks(limits);
  int pieces = 1;
  while (height / (pieces + 1) >= sliding::kLeastStripHeight &&
         strip_count(job, divide_up(height, pieces + 1)) <= resident) {
    ++pieces;
  }
  return divide_up(height, pieces);
}

}  // namespace

void launch_histogram_median(const MedianJob& job, Stream& stream) {
  const ComponentView& largest = job.channels[0].input;
  const int strip_height = choose_strip_height(job, stream.limits());
  const dim3 grid(job.channel_count, divide_up(largest.width, sliding::kStripWidth),
                  divide_up(largest.height, strip_height));
  launch(stream, median_histogram_kernel, {grid, sliding::kThreads}, job, strip_height);
}

}  // namespace cudaimage
