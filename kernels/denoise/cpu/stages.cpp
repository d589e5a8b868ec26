#include <atomic>

#include "kernels/denoise/merge.hpp"
#include "kernels/denoise/motion.hpp"
#include "kernels/denoise/smooth.hpp"
#include "kernels/denoise/survey.hpp"
#include "kernels/runtime/parallel.hpp"

namespace cudaimage::denoising {
namespace {

template <int kThreads>
struct LoopTeam {
  template <class T>
  using Own = std::array<T, kThreads>;

  template <int kCount, class Step>
  __forceinline__ void each(Step step) const {
    for (int index = 0; index < kCount; ++index) step(index);
  }

  void add(unsigned& counter, unsigned amount) const {
    std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
  }

  unsigned settled(const unsigned& counter) const { return counter; }

  bool is_last(unsigned& arrivals, unsigned teams) const { return ++std::atomic_ref(arrivals) == teams; }
};

template <class Stage>
[[gnu::flatten]] CUDAIMAGE_VECTORIZED void run_tiles(const Stage& stage, int begin, int end) {
  typename Stage::Shared shared;
  for (int tile = begin; tile < end; ++tile) stage.run(LoopTeam<Stage::kThreads>(), shared, tile);
}

}  // namespace

template <class Stage>
void run_stage_on_cpu(const Stage& stage) {
  parallel_for(stage.tile_count(), 2, [&](int begin, int end) { run_tiles(stage, begin, end); });
}

template void run_stage_on_cpu(const Motion&);
template void run_stage_on_cpu(const Survey&);
template void run_stage_on_cpu(const Merge&);
template void run_stage_on_cpu(const Smooth&);

}  // namespace cudaimage::denoising
