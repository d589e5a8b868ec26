#include "kernels/runtime/probe.hpp"

#include "kernels/runtime/launch.hpp"

namespace cudaimage {
namespace {

__global__ void empty_kernel() {}

}  // namespace

bool has_code_for_current_device() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, detail::kernel_handle(empty_kernel)) == cudaSuccess;
}

}  // namespace cudaimage
