#include "kernels/tensor/resample.hpp"

#include "kernels/runtime/parallel.hpp"

namespace cudaimage::tensor {
namespace {

constexpr int kPixelsWorthAThread = 1 << 16;

void narrow_rows(const AcrossPass& pass, int begin, int end) {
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

}  // namespace

void resample_on_cpu(const Resampling& resampling) {
  const DownPass& down = resampling.down;
  for (const Taps& taps : {down.across, down.down}) {
    for (int target = 0; target < taps.axis.target_length; ++target) taps.make(target);
  }
  for (int index = 0; index < down.settings.channels() * kSampleValues; ++index) down.make_value(index);
  const Window rows = down.input.rows;
  parallel_for(
      rows.count, divide_up(kPixelsWorthAThread, down.across.axis.source_length),
      [&](int begin, int end) { narrow_rows(resampling.across, rows.first + begin, rows.first + end); });
  parallel_for(down.settings.height, divide_up(kPixelsWorthAThread, down.settings.width),
               [&](int begin, int end) {
                 const DownPass own = down;  // which the stores cannot alias
                 for (int y = begin; y < end; ++y) {
                   for (int x = 0; x < own.settings.width; ++x) own.write(x, y);
                 }
               });
}

}  // namespace cudaimage::tensor
