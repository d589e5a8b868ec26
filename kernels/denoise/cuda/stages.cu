#include "kernels/core/block.cuh"
#include "kernels/denoise/blotches.hpp"
#include "kernels/denoise/colors.hpp"
#include "kernels/denoise/merge.hpp"
#include "kernels/denoise/motion.hpp"
#include "kernels/denoise/smooth.hpp"
#include "kernels/denoise/survey.hpp"
#include "kernels/runtime/kernel.cuh"

namespace cudaimage::denoising {
namespace {

template <int kThreads>
struct BlockTeam {
  template <class T>
  struct Own {
    T value;

    __device__ __forceinline__ T& operator[](int) { return value; }
  };

  template <int kCount, class Body>
  __device__ __forceinline__ void each(Body step) const {
#pragma unroll
    for (int first = 0; first < kCount; first += kThreads) {
      const int index = first + static_cast<int>(threadIdx.x % kThreads);
      if (first + kThreads <= kCount || index < kCount) step(index);
    }
    __syncthreads();
  }

  template <class Body>
  __device__ __forceinline__ void each_alone(Body step) const {
    step(static_cast<int>(threadIdx.x % kThreads));
  }

  __device__ __forceinline__ void add(unsigned& counter, unsigned amount) const {
    atomicAdd(&counter, amount);
  }

  __device__ __forceinline__ unsigned settled(const unsigned& counter) const { return __ldcg(&counter); }

  __device__ __forceinline__ bool is_last(unsigned& arrivals, unsigned teams) const {
    return arrives_last(arrivals, teams);
  }
};

template <class Step>
struct DenoiseStage : Stage<Step::kThreads, Step::kResident> {
  __device__ static void run(const Step& stage) {
    __shared__ typename Step::Shared shared;
    stage.run(BlockTeam<Step::kThreads>(), shared, static_cast<int>(blockIdx.x));
  }
};

template <class Step>
void launch_stage(const Step& stage, Stream& stream) {
  const bool makes_history =
      std::is_same_v<Step, Motion> || std::is_same_v<Step, Survey> || std::is_same_v<Step, Merge>;
  launch(stream, kernel_of<DenoiseStage<Step>>(),
         {dim3(stage.tile_count()), dim3(Step::kThreads), 0, makes_history}, stage);
}

}  // namespace

void run_on_gpu(const AnyStage& stage, Stream& stream) {
  std::visit([&](const auto* own) { launch_stage(*own, stream); }, stage);
}

}  // namespace cudaimage::denoising
