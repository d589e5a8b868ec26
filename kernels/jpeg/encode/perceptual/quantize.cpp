#include "kernels/jpeg/encode/perceptual/quantize.hpp"

#include "kernels/runtime/parallel.hpp"

#define HWY_BROKEN_TARGETS HWY_AVX3  // no faster here than AVX2
#define HWY_TARGET_INCLUDE "kernels/jpeg/encode/perceptual/quantize.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::jpeg::encoder::HWY_NAMESPACE {
namespace {

void quantize_row(const Frame& frame, int component, int row, const TrellisTable& table) {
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
}  // namespace cudaimage::jpeg::encoder::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage::jpeg::encoder {

HWY_EXPORT(quantize_row);

void quantize_on_cpu(const Frame& frame, const TrellisTables& tables) {
  constexpr int kBlocksOfATask = 2048;
  for (int component = 0; component < frame.component_count; ++component) {
    parallel_for(frame.blocks_down(component), divide_up(kBlocksOfATask, frame.blocks_across(component)),
                 [&](int begin, int end) {
                   for (int row = begin; row < end; ++row)
                     HWY_DYNAMIC_DISPATCH(quantize_row)(frame, component, row, tables.components[component]);
                 });
  }
}

}  // namespace cudaimage::jpeg::encoder
#endif
