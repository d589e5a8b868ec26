// Large windows in 8 bits: the sliding histogram, straight on the picture.
#include "kernels/median/cuda/sliding_histogram.cuh"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage {
namespace {

CUDAIMAGE_HOST_DEVICE int strips_across(const MedianChannel& channel) {
  return divide_up(channel.input.width, sliding::kStripWidth);
}

CUDAIMAGE_HOST_DEVICE int strip_count(const MedianChannel& channel, int strip_height) {
  return strips_across(channel) * divide_up(channel.input.height, strip_height);
}

// The blocks count through the channels' strips. A grid with idle blocks for the smaller channels would load
// the multiprocessors unevenly.
struct MedianHistogram : Stage<sliding::kThreads> {
  __device__ static void run(const MedianJob& job, int strip_height) {
    int strip = static_cast<int>(blockIdx.x);
    int index = 0;
    while (strip >= strip_count(job.channels[index], strip_height))
      strip -= strip_count(job.channels[index++], strip_height);
    const MedianChannel& channel = job.channels[index];
    const ComponentView output = channel.output;
    const int across = strips_across(channel);
    const Rectangle area =
        tile_area(output, strip % across, strip / across, sliding::kStripWidth, strip_height);
    sliding::filter_strip(job, channel, area, [&](int x, int y, sliding::Selection median) {
      *output.at(x, y) = static_cast<uint8_t>(median.bin);
    });
  }
};

int strip_count(const MedianJob& job, int strip_height) {
  int count = 0;
  for (int index = 0; index < job.channel_count; ++index)
    count += strip_count(job.channels[index], strip_height);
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
  const int strip_height = choose_strip_height(job, stream.limits());
  launch(stream, kernel_of<MedianHistogram>(), {dim3(strip_count(job, strip_height)), sliding::kThreads}, job,
         strip_height);
}

}  // namespace cudaimage
