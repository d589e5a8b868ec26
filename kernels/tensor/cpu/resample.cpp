#include "kernels/tensor/resample.hpp"

#include "kernels/runtime/parallel.hpp"

namespace cudaimage::tensor {
namespace {

constexpr int kPixelsWorthAThread = 1 << 16;

void narrow_rows(const FirstPass& pass, int begin, int end) {
  const Taps& taps = pass.taps;
  const int width = taps.axis.target_length;
  const int left = taps.windows[0].first / color::kRunPixels * color::kRunPixels,
            right = taps.windows[width - 1].end();
  std::vector<uint32_t> row(round_up(right - left, color::kRunPixels));
  for (int y = begin; y < end; ++y) {
    for (int x = left; x < right; x += color::kRunPixels) pass.read_run(x, y, &row[x - left]);
    for (int x = 0; x < width; ++x) {
      const Window window = taps.windows[x];
      PixelSum sum;
      for (int tap = 0; tap < window.count; ++tap)
        sum.add(row[window.first - left + tap], taps.weight(x, tap));
      pass.output.at(x, y) = sum.pixel();
    }
  }
}

void shorten_columns(const FirstPass& pass, int begin, int end) {
  const Window columns = pass.output.columns;
  for (int y = begin; y < end; ++y) {
    for (int x = columns.first; x < columns.end(); x += color::kRunPixels) pass.shorten_run(x, y);
  }
}

}  // namespace

void resample_on_cpu(const Resampling& resampling) {
  const SecondPass& second = resampling.second;
  for (const Taps& taps : {second.across, second.down}) {
    for (int target = 0; target < taps.axis.target_length; ++target) taps.make(target);
  }
  for (int index = 0; index < second.settings.channels() * kSampleValues; ++index) second.make_value(index);
  const Window rows = second.input.rows;
  parallel_for(rows.count, divide_up(kPixelsWorthAThread, second.across.axis.source_length),
               [&](int begin, int end) {
                 (second.height_first ? shorten_columns : narrow_rows)(resampling.first, rows.first + begin,
                                                                       rows.first + end);
               });
  parallel_for(second.settings.height, divide_up(kPixelsWorthAThread, second.settings.width),
               [&](int begin, int end) {
                 const SecondPass own = second;  // which the stores cannot alias
                 for (int y = begin; y < end; ++y) {
                   for (int x = 0; x < own.settings.width; ++x) own.write(x, y);
                 }
               });
}

}  // namespace cudaimage::tensor
