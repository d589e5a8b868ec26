#include "kernels/jpeg/encode/perceptual/quantize.hpp"

#include "kernels/runtime/parallel.hpp"

namespace cudaimage::jpeg::encoder {
namespace {

CUDAIMAGE_VECTORIZED void quantize_row(const Frame& frame, int component, int row,
                                       const TrellisTable& table) {
  const ComponentView& plane = frame.planes[component];
  for (int column = 0; column < frame.blocks_across(component); ++column) {
    const int left = column * kBlockSide;
    const bool is_whole = plane.step == 1 && left + kBlockSide <= plane.width;
    Block samples;
    for (int y = 0; y < kBlockSide; ++y) {
      const uint8_t* line = plane.at(0, std::min(row * kBlockSide + y, plane.height - 1));
      for (int x = 0; x < kBlockSide; ++x)
        samples[y * kBlockSide + x] =
            line[is_whole ? left + x : std::min(left + x, plane.width - 1) * plane.step];
    }
    int16_t* levels = frame.block_at(component, column, row);
    std::fill_n(levels, kBlockSize, 0);
    quantize_perceptually(samples, table, levels);
  }
}

}  // namespace

void quantize_on_cpu(const Frame& frame, const TrellisTables& tables) {
  constexpr int kBlocksOfATask = 2048;
  for (int component = 0; component < frame.component_count; ++component) {
    parallel_for(frame.blocks_down(component), divide_up(kBlocksOfATask, frame.blocks_across(component)),
                 [&](int begin, int end) {
                   for (int row = begin; row < end; ++row)
                     quantize_row(frame, component, row, tables.components[component]);
                 });
  }
}

}  // namespace cudaimage::jpeg::encoder
