#include "kernels/core/block.cuh"
#include "kernels/denoise/merge.hpp"
#include "kernels/denoise/motion.hpp"
#include "kernels/denoise/smooth.hpp"
#include "kernels/denoise/survey.hpp"
#include "kernels/runtime/launch.hpp"

namespace cudaimage::denoising {
namespace {

template <int kThreads>
struct BlockTeam {
  template <class T>
  struct Own {
    T value;

    __device__ __forceinline__ T& operator[](int) { return value; }
  };

  template <int kCount, class Step>
  __device__ __forceinline__ void each(Step step) const {
#pragma unroll
    for (int first = 0; first < kCount; first += kThreads) {
      const int index = first + static_cast<int>(threadIdx.x % kThreads);
      if (first + kThreads <= kCount || index < kCount) step(index);
    }
    __syncthreads();
  }

  __device__ __forceinline__ void add(unsigned& counter, unsigned amount) const {
    atomicAdd(&counter, amount);
  }

  __device__ __forceinline__ unsigned settled(const unsigned& counter) const { return __ldcg(&counter); }

  __device__ __forceinline__ bool is_last(unsigned& arrivals, unsigned teams) const {
    return arrives_last(arrivals, teams);
  }
};

template <class Stage>
__global__ void __launch_bounds__(Stage::kThreads, Stage::kResident)
    denoise_kernel(const __grid_constant__ Stage stage) {
  __shared__ typename Stage::Shared shared;
  stage.run(BlockTeam<Stage::kThreads>(), shared, static_cast<int>(blockIdx.x));
}

}  // namespace

template <class Stage>
void launch_stage(const Stage& stage, Stream& stream) {
  const bool makes_history = !std::is_same_v<Stage, Smooth>;
  launch(stream, &denoise_kernel<Stage>, {dim3(stage.tile_count()), dim3(Stage::kThreads), 0, makes_history},
         stage);
}

template void launch_stage(const Motion&, Stream&);
template void launch_stage(const Survey&, Stream&);
template void launch_stage(const Merge&, Stream&);
template void launch_stage(const Smooth&, Stream&);

}  // namespace cudaimage::denoising
