// Channels that fill a plane between them are filtered together, as they lie.
#pragma once

#include <span>
#include <vector>

#include "kernels/core/grid.hpp"
#include "kernels/median/job.hpp"

namespace cudaimage {

struct Bundle {
  const MedianChannel* channels[kMaxComponents];  // in the order of their bytes
  int count;

  int width() const { return channels[0]->input.width; }
  int height() const { return channels[0]->input.height; }
  SourceGrid input() const { return grid_of(channels[0]->input); }
  TargetGrid output() const { return grid_of(channels[0]->output); }
};

inline std::vector<Bundle> bundles_of(const MedianJob& job, bool keeps_apart = false) {
  const std::span channels(job.channels, job.channel_count);
  std::vector<Bundle> bundles;
  for (const MedianChannel& channel : channels) {
    const ComponentView& own = channel.input;
    Bundle together{};
    for (const MedianChannel& other : channels) {
      if (other.input.step == own.step && std::abs(other.input.data - own.data) < own.step)
        together.channels[together.count++] = &other;
    }
    std::ranges::stable_sort(together.channels, together.channels + together.count, {},
                             [](const MedianChannel* member) { return member->input.data; });
    if (keeps_apart || together.count * job.sample_bytes != own.step) {
      bundles.push_back({{&channel}, 1});
    } else if (together.channels[0] == &channel) {
      bundles.push_back(together);
    }
  }
  return bundles;
}

}  // namespace cudaimage
