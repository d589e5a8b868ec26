#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels/median/cpu/bundle.hpp"
#include "kernels/median/cpu/tile.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage {
namespace {

constexpr int kNetworkTileWidth = 2048;   // long rows are the quicker to copy
constexpr int kHistogramTileWidth = 512;  // its column histograms stay in the second-level cache
constexpr int kLeastTileHeight = 32;

bool suits_network(const MedianJob& job) {
  return std::max(job.radius_x, job.radius_y) <= kMaxCpuNetworkRadius;
}

// Copies `area`, which may reach beyond the picture.
template <class Sample>
void gather(const Bundle& bundle, Border border, const Rectangle& area, const TargetGrid& to) {
  const int left = std::max(area.x, 0), right = std::min(area.x + area.width, bundle.width());
  const int top = std::max(area.y, 0), bottom = std::min(area.y + area.height, bundle.height());
  const auto copy = [&](int x, int y, int width, int height) {
    const TargetGrid part = to.from(x - area.x, y - area.y);
    const int from_x = border_position(x, bundle.width(), border),
              from_y = border_position(y, bundle.height(), border);
    if (from_x >= 0 && from_y >= 0)
      return copy_grid(part, bundle.input().from(from_x, from_y), width, height, to.step_x);
    Sample black[kMaxComponents];
    for (int index = 0; index < bundle.count; ++index) black[index] = bundle.channels[index]->black;
    copy_grid(part, {reinterpret_cast<const uint8_t*>(black), 0, 0}, width, height, to.step_x);
  };
  const auto copy_rows = [&](int y, int height) {
    for (int x = area.x; x < left; ++x) copy(x, y, 1, height);
    copy(left, y, right - left, height);
    for (int x = right; x < area.x + area.width; ++x) copy(x, y, 1, height);
  };
  for (int y = area.y; y < top; ++y) copy_rows(y, 1);
  copy_rows(top, bottom - top);
  for (int y = bottom; y < area.y + area.height; ++y) copy_rows(y, 1);
}

template <class Sample>
void filter_tile(const MedianJob& job, const Bundle& bundle, const Rectangle& area) {
  const int length = area.width * bundle.count;
  const ptrdiff_t pitch = round_up(length, kCpuTileColumnMultiple) +
                          round_up(2 * job.radius_x * bundle.count, kCpuTileColumnMultiple);
  const int rows = round_up(area.height, kCpuTileRowMultiple);
  thread_local std::vector<Sample> samples, medians;
  samples.resize(std::max<size_t>(samples.size(), pitch * (rows + 2 * job.radius_y)));
  medians.resize(std::max<size_t>(medians.size(), pitch * rows));
  const int bytes = bundle.count * sizeof(Sample);
  const auto grid = [&](std::vector<Sample>& array) {
    return TargetGrid{reinterpret_cast<uint8_t*>(array.data()), bytes, pitch * ptrdiff_t{sizeof(Sample)}};
  };

  gather<Sample>(bundle, job.border,
                 {area.x - job.radius_x, area.y - job.radius_y, area.width + 2 * job.radius_x,
                  area.height + 2 * job.radius_y},
                 grid(samples));
  const CpuTile<Sample> tile{samples.data(), medians.data(), pitch, length, area.height, bundle.count};
  suits_network(job) ? median_by_network(job, tile) : median_by_histogram(job, tile);
  copy_grid(bundle.output().from(area.x, area.y), grid(medians), area.width, area.height, bytes);
}

}  // namespace

void median_on_cpu(const MedianJob& job) {
  const auto filter = job.sample_bytes == 1 ? filter_tile<uint8_t> : filter_tile<uint16_t>;
  const std::vector<Bundle> bundles = bundles_of(job, !suits_network(job));
  const int tile_width = suits_network(job) ? kNetworkTileWidth : kHistogramTileWidth;
  const int tile_height = std::max(kLeastTileHeight, 4 * job.radius_y);
  const int across = divide_up(job.channels[0].input.width, tile_width);
  const int down = divide_up(job.channels[0].input.height, tile_height);
  constexpr int kTapsWorthAThread = 1 << 21;
  const int64_t tile_taps = int64_t{std::min(tile_width, job.channels[0].input.width)} * tile_height *
                            (2 * job.radius_x + 1) * (2 * job.radius_y + 1);
  parallel_for(across * down, static_cast<int>(kTapsWorthAThread / tile_taps) + 1, [&](int begin, int end) {
    for (int tile = begin; tile < end; ++tile) {
      for (const Bundle& bundle : bundles) {
        const Rectangle area =
            tile_area(bundle.channels[0]->input, tile % across, tile / across, tile_width, tile_height);
        if (area.width > 0 && area.height > 0) filter(job, bundle, area);
      }
    }
  });
}

}  // namespace cudaimage
