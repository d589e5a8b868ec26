// How a kernel is written: as a struct that derives from Stage and has `__device__ static void run(...)`.
//
// kernel_of<> compiles it twice: once for one picture, with its arguments as parameters, and once for a
// batch, with a table of them. So unless kBatches is false, run() uses neither gridDim nor blockIdx.z. It
// takes a GridLayer first if its grid has a third dimension.
#pragma once

#include <utility>

#include "kernels/core/block.cuh"
#include "kernels/runtime/launch.hpp"

namespace cudaimage {

// The numbers are launch bounds. 0 leaves the number of resident blocks to the compiler.
template <unsigned kThreads, unsigned kBlocks = 0>
struct Stage {
  static constexpr unsigned kMostThreads = kThreads, kLeastResident = kBlocks;
  static constexpr bool kBatches = true;  // false for a kernel that fills a GPU with one picture
};

struct GridLayer {
  unsigned index;
};

namespace detail {

template <class Work, class... Arguments>
__device__ __forceinline__ void run_layer(unsigned layer, const Arguments&... arguments) {
  if constexpr (std::is_invocable_v<decltype(&Work::run), GridLayer, const Arguments&...>) {
    Work::run(GridLayer{layer}, arguments...);
  } else {
    Work::run(arguments...);
  }
}

template <class Work, class... Arguments>
__global__ void __launch_bounds__(Work::kMostThreads, Work::kLeastResident)
    run_alone(const __grid_constant__ Arguments... arguments) {
  run_layer<Work>(blockIdx.z, arguments...);
}

// Of the first `count` arguments in a table's row.
template <class... Arguments>
CUDAIMAGE_HOST_DEVICE constexpr unsigned vectors_of(size_t count) {
  size_t index = 0, vectors = 0;
  ((vectors += index++ < count ? (sizeof(Arguments) + kArgumentAlignment - 1) / kArgumentAlignment : 0), ...);
  return vectors;
}

template <class Work, class... Arguments, size_t... kIndex>
__device__ __forceinline__ void run_row(unsigned layer, const uint4* row, std::index_sequence<kIndex...>) {
  run_layer<Work>(layer, *reinterpret_cast<const Arguments*>(row + vectors_of<Arguments...>(kIndex))...);
}

template <class Work, class... Arguments>
__global__ void __launch_bounds__(Work::kMostThreads, Work::kLeastResident)
    run_batched(const BatchRow* table, unsigned layers) {
  constexpr unsigned kVectors = vectors_of<Arguments...>(sizeof...(Arguments));
  __shared__ uint4 arguments[kVectors];
  const unsigned picture = layers == 1 ? blockIdx.z : blockIdx.z / layers,
                 layer = blockIdx.z - picture * layers;
  const BatchRow* row = table + size_t{picture} * (1 + kVectors);
  if (blockIdx.x >= row->blocks_across || blockIdx.y >= row->blocks_down || layer >= row->layers) return;
  for (unsigned index = threadIdx.y * blockDim.x + threadIdx.x; index < kVectors;
       index += blockDim.x * blockDim.y) {
    arguments[index] = reinterpret_cast<const uint4*>(row + 1)[index];
  }
  __syncthreads();
  run_row<Work, Arguments...>(layer, arguments, std::index_sequence_for<Arguments...>{});
}

// GCC cannot convert run_alone to a pointer of its own type.
template <class... Parameters>
const void* handle_of(void* kernel) {
#ifdef CUDAIMAGE_EMULATED
  emulator::register_kernel(reinterpret_cast<void (*)(Parameters...)>(kernel));
#endif
  return kernel;
}

template <class Work, class... Arguments>
Kernel<Arguments...> make_kernel() {
  Kernel<Arguments...> kernel{
      handle_of<Arguments...>(reinterpret_cast<void*>(run_alone<Work, Arguments...>))};
  if constexpr (Work::kBatches)
    kernel.batched =
        handle_of<const BatchRow*, unsigned>(reinterpret_cast<void*>(run_batched<Work, Arguments...>));
  return kernel;
}

template <class Work, class Run>
struct KernelFor;

template <class Work, class... Parameters>
struct KernelFor<Work, void (*)(Parameters...)> {
  static auto get() { return make_kernel<Work, std::remove_cvref_t<Parameters>...>(); }
};

template <class Work, class... Parameters>
struct KernelFor<Work, void (*)(GridLayer, Parameters...)> : KernelFor<Work, void (*)(Parameters...)> {};

}  // namespace detail

template <class Work>
auto kernel_of() {
  return detail::KernelFor<Work, decltype(&Work::run)>::get();
}

}  // namespace cudaimage
