// Large windows on the CPU: a histogram that slides with the window.
#include <array>
#include <vector>

#include "kernels/median/cpu/tile.hpp"
#include "kernels/runtime/parallel.hpp"

#define HWY_BROKEN_TARGETS HWY_AVX3  // slower here than AVX2
#define HWY_TARGET_INCLUDE "kernels/median/cpu/histogram.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::HWY_NAMESPACE {
namespace {

// Counts of each value, of each 16 values, of each 256 and so on, so that a search reads 16 bins a level.
template <class Sample, class Count>
struct Histogram {
  static constexpr int kLevels = 2 * sizeof(Sample);
  static constexpr int kFanOut = 16;
  static constexpr int kBins = kFanOut * ((1 << 4 * kLevels) - 1) / (kFanOut - 1);

  // The levels lie one after another, the coarsest first. Bin b splits into those from kFanOut * (b + 1).
  std::array<Count, kBins> bins{};

  void add(Sample value, int amount) {
    int bin = kBins - (1 << 4 * kLevels) + value;
    for (int level = 0; level < kLevels; ++level, bin = bin / kFanOut - 1) bins[bin] += amount;
  }

  // The value with `rank` samples before it.
  Sample select(int rank) const {
    int bin = -1;
    for (int level = 0; level < kLevels; ++level) {
      for (bin = kFanOut * (bin + 1); rank >= bins[bin]; ++bin) rank -= bins[bin];
    }
    return static_cast<Sample>(bin - (kBins - (1 << 4 * kLevels)));
  }
};

using ColumnHistogram = Histogram<uint8_t, uint8_t>;

void filter_row(const MedianJob& job, const ColumnHistogram* columns, int width, uint8_t* medians) {
  const int span = job.window_width();
  const ColumnHistogram empty;
  Histogram<uint8_t, uint16_t> window;
  for (int x = 1 - span; x < width; ++x) {
    const ColumnHistogram& entering = columns[x + span - 1];
    const ColumnHistogram& leaving = x > 0 ? columns[x - 1] : empty;
    for (int bin = 0; bin < ColumnHistogram::kBins; ++bin) {
      window.bins[bin] += static_cast<int8_t>(entering.bins[bin] - leaving.bins[bin]);
    }
    if (x >= 0) medians[x] = window.select(job.median_rank());
  }
}

// Perreault and Hébert's method: with a histogram for each column, a step costs the same for any window.
void slide_columns(const MedianJob& job, const CpuTile<uint8_t>& tile) {
  thread_local std::vector<ColumnHistogram> columns;
  columns.assign(tile.width + 2 * job.radius_x, {});
  const auto add_row = [&](int row, int amount) {
    const uint8_t* samples = tile.samples + row * tile.pitch;
    for (ColumnHistogram& column : columns) column.add(*samples++, amount);
  };
  for (int row = 0; row < 2 * job.radius_y; ++row) add_row(row, 1);
  for (int y = 0; y < tile.height; ++y) {
    add_row(y + 2 * job.radius_y, 1);
    filter_row(job, columns.data(), tile.width, tile.medians + y * tile.pitch);
    add_row(y, -1);
  }
}

// Column histograms of 65,536 bins would be slower than counting the samples that enter and leave (Huang's
// method). The window moves the way that changes the fewest.
void slide_samples(const MedianJob& job, const CpuTile<uint16_t>& tile) {
  const bool downwards = job.radius_x < job.radius_y;
  const ptrdiff_t along = downwards ? tile.pitch : 1;
  const ptrdiff_t across = downwards ? 1 : tile.pitch;
  const int length = downwards ? job.window_height() : job.window_width();
  const int breadth = downwards ? job.window_width() : job.window_height();
  const int steps = downwards ? tile.height : tile.width;
  const int lines = downwards ? tile.width : tile.height;

  thread_local std::vector<Histogram<uint16_t, uint16_t>> storage(1);  // each line leaves it empty
  auto& window = storage.front();
  for (int line = 0; line < lines; ++line) {
    Interruption::check();
    const auto add_edge = [&](int position, int amount) {
      const uint16_t* edge = tile.samples + line * across + position * along;
      for (int index = 0; index < breadth; ++index) window.add(edge[index * across], amount);
    };
    for (int position = 0; position < length - 1; ++position) add_edge(position, 1);
    for (int step = 0; step < steps; ++step) {
      add_edge(step + length - 1, 1);
      tile.medians[line * across + step * along] = window.select(job.median_rank());
      add_edge(step, -1);
    }
    for (int position = 0; position < length - 1; ++position) add_edge(steps + position, -1);
  }
}

}  // namespace
}  // namespace cudaimage::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage {

HWY_EXPORT(slide_columns);
HWY_EXPORT(slide_samples);

void median_by_histogram(const MedianJob& job, const CpuTile<uint8_t>& tile) {
  HWY_DYNAMIC_DISPATCH(slide_columns)(job, tile);
}

void median_by_histogram(const MedianJob& job, const CpuTile<uint16_t>& tile) {
  HWY_DYNAMIC_DISPATCH(slide_samples)(job, tile);
}

}  // namespace cudaimage
#endif
