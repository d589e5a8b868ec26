#include "kernels/runtime/launch.hpp"

#include <algorithm>
#include <utility>

#include "kernels/core/error.hpp"

namespace cudaimage {
namespace {

// The limit belongs to the kernel, not to the launch. It is raised all the way, so that threads that
// launch one kernel with different sizes cannot lower it under each other.
void allow_shared_bytes(const void* kernel, size_t bytes) {
  constexpr size_t kSafeWithoutAsking = size_t{32} << 10;  // the default 48 KiB counts static arrays too
  if (bytes <= kSafeWithoutAsking) return;
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
  if (bytes <= static_cast<size_t>(attributes.maxDynamicSharedSizeBytes)) return;
  const size_t most = current_device_limits().max_shared_bytes - attributes.sharedSizeBytes;
  check_cuda(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(most)),
      "cudaFuncSetAttribute");
}

bool same_extent(const dim3& a, const dim3& b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

}  // namespace

void detail::launch_kernel(Stream& stream, const void* kernel, const LaunchShape& shape, void** arguments) {
  allow_shared_bytes(kernel, shape.shared_bytes);
  check_cuda(
      cudaLaunchKernel(kernel, shape.grid, shape.block, arguments, shape.shared_bytes, stream.handle()),
      "cudaLaunchKernel");
}

void KernelChain::Call::append(const void* argument, size_t size) {
  const size_t offset = round_up(argument_bytes.size(), alignof(std::max_align_t));
  argument_offsets.push_back(offset);
  argument_bytes.resize(offset + size);
  std::memcpy(argument_bytes.data() + offset, argument, size);
}

bool KernelChain::Call::operator==(const Call& other) const {
  return kernel == other.kernel && same_extent(shape.grid, other.shape.grid) &&
         same_extent(shape.block, other.shape.block) && shape.shared_bytes == other.shape.shared_bytes &&
         argument_bytes == other.argument_bytes;
}

KernelChain::~KernelChain() { destroy_graph(); }

KernelChain::Call& KernelChain::next_call(const void* kernel, const LaunchShape& shape) {
  if (added_ == calls_.size()) calls_.emplace_back();
  Call& call = calls_[added_++];
  call.kernel = kernel;
  call.shape = shape;
  call.argument_bytes.clear();
  call.argument_offsets.clear();
  return call;
}

cudaKernelNodeParams KernelChain::node_parameters(Call& call) {
  allow_shared_bytes(call.kernel, call.shape.shared_bytes);
  argument_pointers_.clear();
  for (size_t offset : call.argument_offsets) argument_pointers_.push_back(&call.argument_bytes[offset]);
  cudaKernelNodeParams parameters{};
  parameters.func = const_cast<void*>(call.kernel);
  parameters.gridDim = call.shape.grid;
  parameters.blockDim = call.shape.block;
  parameters.sharedMemBytes = static_cast<unsigned>(call.shape.shared_bytes);
  parameters.kernelParams = argument_pointers_.data();
  return parameters;
}

bool KernelChain::graph_has_kernels(size_t count) const {
  return executable_ && calls_in_graph_.size() == count &&
         std::equal(calls_in_graph_.begin(), calls_in_graph_.end(), calls_.begin(),
                    [](const Call& a, const Call& b) { return a.kernel == b.kernel; });
}

void KernelChain::build_graph(size_t count) {
  destroy_graph();
  check_cuda(cudaGraphCreate(&graph_, 0), "cudaGraphCreate");
  nodes_.resize(count);
  for (size_t index = 0; index < count; ++index) {
    const cudaKernelNodeParams parameters = node_parameters(calls_[index]);
    const cudaGraphNode_t* previous = index > 0 ? &nodes_[index - 1] : nullptr;
    check_cuda(cudaGraphAddKernelNode(&nodes_[index], graph_, previous, previous ? 1 : 0, &parameters),
               "cudaGraphAddKernelNode");
  }
  calls_in_graph_.assign(calls_.begin(), calls_.begin() + static_cast<ptrdiff_t>(count));
  check_cuda(cudaGraphInstantiateWithFlags(&executable_, graph_, 0), "cudaGraphInstantiateWithFlags");
}

void KernelChain::destroy_graph() {
  if (executable_) cudaGraphExecDestroy(std::exchange(executable_, nullptr));
  if (graph_) cudaGraphDestroy(std::exchange(graph_, nullptr));
}

void KernelChain::submit(Stream& stream) {
  const size_t count = std::exchange(added_, 0);
  if (count == 0) return;
  if (!graph_has_kernels(count)) build_graph(count);
  for (size_t index = 0; index < count; ++index) {
    if (calls_[index] == calls_in_graph_[index]) continue;
    const cudaKernelNodeParams parameters = node_parameters(calls_[index]);
    check_cuda(cudaGraphExecKernelNodeSetParams(executable_, nodes_[index], &parameters),
               "cudaGraphExecKernelNodeSetParams");
    calls_in_graph_[index] = calls_[index];
  }
  check_cuda(cudaGraphLaunch(executable_, stream.handle()), "cudaGraphLaunch");
}

}  // namespace cudaimage
