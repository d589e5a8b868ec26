// A thread copies a short column of one channel, and then goes back to the few samples that stand out in it.
#include "kernels/core/block.cuh"
#include "kernels/median/replace.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage {
namespace {

constexpr int kThreads = 128;
constexpr int kRows = 16;

template <class Sample>
struct MedianReplace : Stage<kThreads> {
  __device__ static void run(GridLayer layer, const ReplaceJob& job) {
    const MedianChannel& channel = job.median.channels[layer.index];
    const ComponentView input = channel.input, output = channel.output;
    const int x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x),
              top = static_cast<int>(blockIdx.y) * kRows;
    if (x >= input.width || top >= input.height) return;

    const uint8_t* from = input.at(x, 0);
    const auto read = [&](int y) -> int {
      return __ldg(reinterpret_cast<const Sample*>(from + y * input.stride));
    };
    const int last = input.height - 1;
    int column[kRows + 2];
#pragma unroll
    for (int row = 0; row < kRows + 2; ++row) {
      const int y = top + row - 1;
      column[row] = read(clamp(y < 0 ? 1 : (y > last ? last - 1 : y), 0, last));
    }

    uint8_t* to = output.at(x, top);
    const auto target = [&](int row) -> Sample& {
      return *reinterpret_cast<Sample*>(to + row * output.stride);
    };
    const int rows = min(kRows, input.height - top);
    if (job.replace == Replace::Outliers) {
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        const int value = column[row + 1];
        column[row] = row < rows && abs(value - target(row)) <= job.threshold ? value : -1;
      }
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        if (column[row] >= 0) target(row) = static_cast<Sample>(column[row]);
      }
      return;
    }

    unsigned doubtful = 0;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      if (row >= rows) break;
      if (last == 0 || job.may_replace(column[row + 1], column[row], column[row + 2])) {
        doubtful |= 1U << row;
      } else {
        target(row) = static_cast<Sample>(column[row + 1]);
      }
    }
    for (; doubtful != 0; doubtful &= doubtful - 1) {
      const int row = __ffs(doubtful) - 1;
      target(row) = static_cast<Sample>(job.result<Sample>(channel, x, top + row, read(top + row)));
    }
  }
};

// For specks in aligned planes of bytes, a thread takes a word of each row.
constexpr int kWordRows = 8;

struct MedianSpecks : Stage<kThreads> {
  __device__ static void run(GridLayer layer, const ReplaceJob& job) {
    const MedianChannel& channel = job.median.channels[layer.index];
    const ComponentView input = channel.input, output = channel.output;
    const int x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x) * 4,
              top = static_cast<int>(blockIdx.y) * kWordRows;
    if (x >= input.width || top >= input.height) return;

    const int last = input.height - 1;
    uint32_t words[kWordRows + 2];
#pragma unroll
    for (int row = 0; row < kWordRows + 2; ++row) {
      const int y = top + row - 1;
      words[row] =
          __ldg(reinterpret_cast<const uint32_t*>(input.at(x, y < 0 ? 1 : (y > last ? last - 1 : y))));
    }
    const uint32_t thresholds = min(job.threshold, 255) * 0x01010101U;
    uint32_t doubtful = 0;  // for each column, a byte with a bit for each row
    uint32_t far_above = __vcmpgtu4(__vabsdiffu4(words[0], words[1]), thresholds);
#pragma unroll
    for (int row = 0; row < kWordRows; ++row) {
      if (top + row > last) break;
      const uint32_t far_below = __vcmpgtu4(__vabsdiffu4(words[row + 1], words[row + 2]), thresholds);
      doubtful |= far_above & far_below & 0x01010101U << row;
      far_above = far_below;
      *reinterpret_cast<uint32_t*>(output.at(x, top + row)) = words[row + 1];
    }
    for (; doubtful != 0; doubtful &= doubtful - 1) {
      const int bit = __ffs(doubtful) - 1, column = x + bit / 8, y = top + bit % 8;
      *output.at(column, y) =
          static_cast<uint8_t>(job.result<uint8_t>(channel, column, y, *input.at(column, y)));
    }
  }
};

bool suits_words(const MedianChannel& channel) {
  const auto in_words = [](const ComponentView& view) {
    return view.step == 1 && is_aligned(view.data, 4) && view.stride % 4 == 0 && view.width % 4 == 0;
  };
  return in_words(channel.input) && in_words(channel.output) && channel.input.height > 1;
}

}  // namespace

void launch_replace(const ReplaceJob& job, Stream& stream) {
  const ComponentView& largest = job.median.channels[0].input;
  if (job.finds_medians &&
      std::all_of(job.median.channels, job.median.channels + job.median.channel_count, suits_words)) {
    const dim3 grid(divide_up(largest.width, 4 * kThreads), divide_up(largest.height, kWordRows),
                    job.median.channel_count);
    return launch(stream, kernel_of<MedianSpecks>(), {grid, kThreads}, job);
  }
  const dim3 grid(divide_up(largest.width, kThreads), divide_up(largest.height, kRows),
                  job.median.channel_count);
  launch(stream,
         job.median.sample_bytes == 1 ? kernel_of<MedianReplace<uint8_t>>()
                                      : kernel_of<MedianReplace<uint16_t>>(),
         {grid, kThreads}, job);
}

}  // namespace cudaimage
