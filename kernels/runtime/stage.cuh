// Kernels that can do the same for many pictures in one launch.
//
// A Stage derives from StageOf, and has `static void run(const Job&)`, which uses neither gridDim nor
// blockIdx.z.
#pragma once

#include "kernels/core/block.cuh"
#include "kernels/runtime/launch.hpp"

namespace cudaimage {

template <class JobType, unsigned kThreads, unsigned kBlocks = 1>
struct StageOf {
  using Job = JobType;
  static constexpr unsigned kMostThreads = kThreads, kResident = kBlocks;
};

template <class Stage>
__global__ void __launch_bounds__(Stage::kMostThreads, Stage::kResident)
    run_alone(const __grid_constant__ typename Stage::Job job) {
  Stage::run(job);
}

template <class Stage>
__global__ void __launch_bounds__(Stage::kMostThreads, Stage::kResident) run_shared(const SharedTask* table) {
  constexpr unsigned kJobVectors = divide_up(sizeof(typename Stage::Job), sizeof(uint4));
  __shared__ uint4 job[kJobVectors];
  const SharedTask* task = table + size_t{blockIdx.z} * (1 + kJobVectors);
  if (blockIdx.x >= task->blocks_across || blockIdx.y >= task->blocks_down) return;
  for (unsigned index = threadIdx.y * blockDim.x + threadIdx.x; index < kJobVectors;
       index += blockDim.x * blockDim.y) {
    job[index] = reinterpret_cast<const uint4*>(task + 1)[index];
  }
  __syncthreads();
  Stage::run(*reinterpret_cast<const typename Stage::Job*>(job));
}

template <class Stage>
void add_stage(KernelChain& chain, const LaunchShape& shape, const typename Stage::Job& job) {
  chain.add_shareable(&run_alone<Stage>, &run_shared<Stage>, shape, job);
}

}  // namespace cudaimage
