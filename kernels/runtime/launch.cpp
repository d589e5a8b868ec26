#include "kernels/runtime/launch.hpp"

#include <algorithm>
#include <utility>

#include "kernels/core/error.hpp"

namespace cudaimage {
namespace {

bool same_extent(const dim3& a, const dim3& b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

}  // namespace

void detail::launch_kernel(Stream& stream, const void* kernel, const LaunchShape& shape, void** arguments) {
  stream.allow_shared_bytes(kernel, shape.shared_bytes);
  cudaLaunchAttribute priority{};
  priority.id = cudaLaunchAttributePriority;
  priority.val.priority = -1;  // one above a stream's
  const cudaLaunchConfig_t launch{shape.grid,      shape.block, shape.shared_bytes,
                                  stream.handle(), &priority,   shape.urgent ? 1U : 0U};
  check_cuda(cudaLaunchKernelExC(&launch, kernel, arguments), "cudaLaunchKernelExC");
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

KernelChain::Graph::~Graph() {
  if (executable) cudaGraphExecDestroy(executable);
  if (handle) cudaGraphDestroy(handle);
}

KernelChain::Call& KernelChain::next_call(const void* kernel, const LaunchShape& shape) {
  if (added_ == calls_.size()) calls_.emplace_back();
  Call& call = calls_[added_++];
  call.kernel = kernel;
  call.shared_kernel = nullptr;
  call.shape = shape;
  call.argument_bytes.clear();
  call.argument_offsets.clear();
  return call;
}

cudaKernelNodeParams KernelChain::node_parameters(Call& call) {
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

void KernelChain::build(Graph& graph, std::span<Call> calls) {
  check_cuda(cudaGraphCreate(&graph.handle, 0), "cudaGraphCreate");
  graph.nodes.resize(calls.size());
  for (size_t index = 0; index < calls.size(); ++index) {
    const cudaKernelNodeParams parameters = node_parameters(calls[index]);
    const cudaGraphNode_t* previous = index > 0 ? &graph.nodes[index - 1] : nullptr;
    check_cuda(
        cudaGraphAddKernelNode(&graph.nodes[index], graph.handle, previous, previous ? 1 : 0, &parameters),
        "cudaGraphAddKernelNode");
  }
  check_cuda(cudaGraphInstantiateWithFlags(&graph.executable, graph.handle, 0),
             "cudaGraphInstantiateWithFlags");
  graph.calls.assign(calls.begin(), calls.end());
}

KernelChain::Graph& KernelChain::graph_for(std::span<Call> calls) {
  constexpr size_t kMostGraphs = 8;
  const auto known = std::ranges::find_if(graphs_, [&](const Graph& graph) {
    return std::ranges::equal(graph.calls, calls, {}, &Call::kernel, &Call::kernel);
  });
  if (known != graphs_.end()) {
    graphs_.splice(graphs_.begin(), graphs_, known);
  } else {
    if (graphs_.size() == kMostGraphs) graphs_.pop_back();
    build(graphs_.emplace_front(), calls);
  }
  return graphs_.front();
}

void KernelChain::launch_singly(Stream& stream) {
  for (Call& call : std::span(calls_.data(), std::exchange(added_, 0)))
    detail::launch_kernel(stream, call.kernel, call.shape, node_parameters(call).kernelParams);
}

void KernelChain::submit(Stream& stream) {
  const std::span calls(calls_.data(), std::exchange(added_, 0));
  if (calls.empty()) return;
  for (const Call& call : calls) stream.allow_shared_bytes(call.kernel, call.shape.shared_bytes);
  Graph& graph = graph_for(calls);
  for (size_t index = 0; index < calls.size(); ++index) {
    if (calls[index] == graph.calls[index]) continue;
    const cudaKernelNodeParams parameters = node_parameters(calls[index]);
    check_cuda(cudaGraphExecKernelNodeSetParams(graph.executable, graph.nodes[index], &parameters),
               "cudaGraphExecKernelNodeSetParams");
    graph.calls[index] = calls[index];
  }
  check_cuda(cudaGraphLaunch(graph.executable, stream.handle()), "cudaGraphLaunch");
}

}  // namespace cudaimage
