// A stage is written once for both backends, as steps that a team of threads takes through one tile. It has:
//   kThreads, and kResident: how many teams should fit in a multiprocessor
//   Shared, the memory of a team
//   tile_count(), and run(team, shared, tile)
//
// A Team is a CUDA block, or one CPU thread that loops. It has:
//   each<kCount>(step), which calls step(0) to step(kCount - 1), and ends when all have
//   Own<T>, a T for each index of each<kThreads>()
//   add(counter, amount) and settled(counter), for counters that teams share
//   is_last(arrivals, teams), which is true for the team that arrives last. It then sees what all have added.
#pragma once

#include "kernels/runtime/stream.hpp"

#ifdef __CUDA_ARCH__
#define CUDAIMAGE_KEEP_LOOP _Pragma("unroll 1")
#else
#define CUDAIMAGE_KEEP_LOOP
#endif

namespace cudaimage::denoising {

template <class Stage>
void launch_stage(const Stage& stage, Stream& stream);

template <class Stage>
void run_stage_on_cpu(const Stage& stage);

}  // namespace cudaimage::denoising
