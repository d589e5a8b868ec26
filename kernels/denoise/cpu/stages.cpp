#include "kernels/denoise/blotches.hpp"
#include "kernels/denoise/colors.hpp"
#include "kernels/denoise/cpu/team.hpp"
#include "kernels/denoise/merge.hpp"
#include "kernels/denoise/motion.hpp"
#include "kernels/denoise/smooth.hpp"
#include "kernels/denoise/survey.hpp"
#include "kernels/runtime/parallel.hpp"

#define HWY_TARGET_INCLUDE "kernels/denoise/cpu/stages.cpp"
#include "kernels/core/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudaimage::HWY_NAMESPACE {
namespace {

using namespace denoising;

// The stage is a copy, so the compiler knows that no sample is written over it.
template <class Stage>
HWY_FLATTEN void run_tiles(const Stage stage, int begin, int end) {
  typename Stage::Shared shared;
  for (int tile = begin; tile < end; ++tile) stage.run(LoopTeam<Stage::kThreads>(), shared, tile);
}

void run_any(const AnyStage& stage, int begin, int end) {
  std::visit([&](const auto* own) { run_tiles(*own, begin, end); }, stage);
}

}  // namespace
}  // namespace cudaimage::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudaimage {

HWY_EXPORT(run_any);

void denoising::run_on_cpu(const AnyStage& stage) {
  parallel_for(std::visit([](const auto* own) { return own->tile_count(); }, stage), 2,
               [&](int begin, int end) {
                 HWY_DYNAMIC_DISPATCH(run_any)
                 (stage, begin, end);
               });
}

}  // namespace cudaimage
#endif
