// A stage is written once for both backends, as steps that a team of threads takes through one tile. It has:
//   kThreads, and kResident: how many teams should fit in a multiprocessor
//   Shared, the memory of a team
//   tile_count(), and run(team, shared, tile)
//
// A Team is a CUDA block, or one CPU thread that loops. It has:
//   each<kCount>(step), which calls step(0) to step(kCount - 1), and ends when all have
//   each_alone(step), the same for kThreads steps whose results no other thread needs yet
//   Own<T>, a T for each index of each<kThreads>()
//   add(counter, amount) and settled(counter), for counters that teams share
//   is_last(arrivals, teams), which is true for the team that arrives last. It then sees what all have added.
#pragma once

#include <variant>

#include "kernels/runtime/stream.hpp"

#ifdef __CUDA_ARCH__
#define CUDAIMAGE_KEEP_LOOP _Pragma("unroll 1")
#define CUDAIMAGE_UNROLL_EVERYWHERE _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define CUDAIMAGE_KEEP_LOOP
#define CUDAIMAGE_UNROLL_EVERYWHERE
#else
#define CUDAIMAGE_KEEP_LOOP _Pragma("GCC unroll 1")
#define CUDAIMAGE_UNROLL_EVERYWHERE _Pragma("GCC unroll 32")
#endif

namespace cudaimage::denoising {

class Colors;
class Motion;
class Survey;
class Merge;
class Blotches;
class Smooth;
using AnyStage =
    std::variant<const Colors*, const Motion*, const Survey*, const Merge*, const Blotches*, const Smooth*>;

void run_on_gpu(const AnyStage& stage, Stream& stream);
void run_on_cpu(const AnyStage& stage);

}  // namespace cudaimage::denoising
