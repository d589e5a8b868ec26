#include "kernels/runtime/kernel_call.hpp"

#include <cstring>

#include "kernels/core/error.hpp"

namespace cudaimage {
namespace {

bool same_extent(const dim3& a, const dim3& b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

}  // namespace

void KernelCall::assign(const KernelLaunch& launch) {
  kernel = launch.kernel;
  batched_kernel = launch.batched_kernel;
  shape = launch.shape;
  argument_sizes = launch.argument_sizes;
  argument_bytes.clear();
  for (size_t index = 0; index < argument_sizes.size(); ++index) {
    const size_t offset = argument_bytes.size();
    argument_bytes.resize(offset + round_up(argument_sizes[index], kArgumentAlignment));
    std::memcpy(&argument_bytes[offset], launch.arguments[index], argument_sizes[index]);
  }
}

std::vector<void*>& KernelCall::point_at_arguments(std::vector<void*>& pointers) {
  pointers.clear();
  uint8_t* next = argument_bytes.data();
  for (const size_t size : argument_sizes) {
    pointers.push_back(next);
    next += round_up(size, kArgumentAlignment);
  }
  return pointers;
}

bool KernelCall::operator==(const KernelCall& other) const {
  return kernel == other.kernel && same_extent(shape.grid, other.shape.grid) &&
         same_extent(shape.block, other.shape.block) && shape.shared_bytes == other.shape.shared_bytes &&
         argument_bytes == other.argument_bytes;
}

void launch_now(cudaStream_t stream, const void* kernel, const LaunchShape& shape, void** arguments) {
  cudaLaunchAttribute priority{};
  priority.id = cudaLaunchAttributePriority;
  priority.val.priority = -1;  // one above a stream's
  const cudaLaunchConfig_t launch{shape.grid, shape.block, shape.shared_bytes,
                                  stream,     &priority,   shape.urgent ? 1U : 0U};
  check_cuda(cudaLaunchKernelExC(&launch, kernel, arguments), "cudaLaunchKernelExC");
}

}  // namespace cudaimage
