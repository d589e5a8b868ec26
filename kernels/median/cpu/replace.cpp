#include "kernels/median/replace.hpp"

#include <span>

#include "kernels/runtime/parallel.hpp"

namespace cudaimage {
namespace {

template <class Sample>
void replace_row(const ReplaceJob& job, const MedianChannel channel, int y) {
  const int height = channel.input.height;
  const int above = border_position(y - 1, height, Border::Reflect);
  const int below = border_position(y + 1, height, Border::Reflect);
  for (int x = 0; x < channel.input.width; ++x) {
    const auto at = [&](int row) { return *reinterpret_cast<const Sample*>(channel.input.at(x, row)); };
    const int value = at(y);
    const bool doubtful = height == 1 || job.may_replace(value, at(above), at(below));
    *reinterpret_cast<Sample*>(channel.output.at(x, y)) =
        static_cast<Sample>(doubtful ? job.result<Sample>(channel, x, y, value) : value);
  }
}

}  // namespace

void replace_on_cpu(const ReplaceJob& job) {
  constexpr int kGrainRows = 16;
  const auto replace = job.median.sample_bytes == 1 ? replace_row<uint8_t> : replace_row<uint16_t>;
  for (const MedianChannel& channel : std::span(job.median.channels, job.median.channel_count)) {
    parallel_for(channel.input.height, kGrainRows, [&](int begin, int end) {
      for (int y = begin; y < end; ++y) replace(job, channel, y);
    });
  }
}

}  // namespace cudaimage
