#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels/median/cpu/tile.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage {
namespace {

constexpr int kTileWidth = 512;  // its column histograms stay in the second-level cache
constexpr int kLeastTileHeight = 32;

// Steps are in samples.
template <class Sample>
void copy_samples(Sample* to, ptrdiff_t to_step, const Sample* from, ptrdiff_t from_step, int count) {
  if (to_step == 1 && from_step == 1) {
    std::memcpy(to, from, count * sizeof(Sample));
    return;
  }
  for (int index = 0; index < count; ++index) to[index * to_step] = from[index * from_step];
}

template <class Sample>
Sample* sample_at(const ComponentView& view, int x, int y) {
  return reinterpret_cast<Sample*>(view.at(x, y));
}

// Reads columns [begin, end) of a row, all of which may reach beyond the picture.
template <class Sample>
void gather_row(const MedianChannel& channel, Border border, int begin, int end, int row, Sample* to) {
  const ComponentView& input = channel.input;
  const int y = border_position(row, input.height, border);
  if (y < 0) {
    std::fill(to, to + (end - begin), channel.black);
    return;
  }
  const auto beyond = [&](int column) {
    return channel.read<Sample>(border_position(column, input.width, border), y);
  };
  const int first = std::max(begin, 0);
  const int last = std::min(end, input.width);
  for (int column = begin; column < first; ++column) to[column - begin] = beyond(column);
  copy_samples(to + (first - begin), 1, sample_at<Sample>(input, first, y), input.step / sizeof(Sample),
               last - first);
  for (int column = last; column < end; ++column) to[column - begin] = beyond(column);
}

template <class Sample>
void filter_tile(const MedianJob& job, const MedianChannel& channel, const Rectangle& area) {
  const ptrdiff_t pitch = round_up(area.width, kCpuTileColumnMultiple) + 2 * job.radius_x;
  const int rows = round_up(area.height, kCpuTileRowMultiple);
  thread_local std::vector<Sample> samples, medians;
  samples.resize(std::max<size_t>(samples.size(), pitch * (rows + 2 * job.radius_y)));
  medians.resize(std::max<size_t>(medians.size(), pitch * rows));

  for (int row = 0; row < area.height + 2 * job.radius_y; ++row) {
    gather_row(channel, job.border, area.x - job.radius_x, area.x + area.width + job.radius_x,
               area.y - job.radius_y + row, &samples[row * pitch]);
  }
  const CpuTile<Sample> tile{samples.data(), medians.data(), pitch, area.width, area.height};
  if (std::max(job.radius_x, job.radius_y) <= kMaxCpuNetworkRadius) {
    median_by_network(job, tile);
  } else {
    median_by_histogram(job, tile);
  }
  for (int row = 0; row < area.height; ++row) {
    copy_samples(sample_at<Sample>(channel.output, area.x, area.y + row),
                 channel.output.step / sizeof(Sample), &medians[row * pitch], 1, area.width);
  }
}

}  // namespace

void median_on_cpu(const MedianJob& job) {
  const auto filter = job.sample_bytes == 1 ? filter_tile<uint8_t> : filter_tile<uint16_t>;
  const int tile_height = std::max(kLeastTileHeight, 4 * job.radius_y);
  const int across = divide_up(job.channels[0].input.width, kTileWidth);
  const int down = divide_up(job.channels[0].input.height, tile_height);
  parallel_for(across * down, 1, [&](int begin, int end) {
    for (int tile = begin; tile < end; ++tile) {
      for (int index = 0; index < job.channel_count; ++index) {
        const MedianChannel& channel = job.channels[index];
        const Rectangle area =
            tile_area(channel.input, tile % across, tile / across, kTileWidth, tile_height);
        if (area.width > 0 && area.height > 0) filter(job, channel, area);
      }
    }
  });
}

}  // namespace cudaimage
