#include "kernels/runtime/graph_cache.hpp"

#include <algorithm>
#include <utility>

#include "kernels/core/error.hpp"

namespace cudaimage {

GraphCache::Graph::~Graph() {
  if (executable) cudaGraphExecDestroy(executable);
  if (handle) cudaGraphDestroy(handle);
}

cudaKernelNodeParams GraphCache::node_parameters(KernelCall& call) {
  cudaKernelNodeParams parameters{};
  parameters.func = const_cast<void*>(call.kernel);
  parameters.gridDim = call.shape.grid;
  parameters.blockDim = call.shape.block;
  parameters.sharedMemBytes = static_cast<unsigned>(call.shape.shared_bytes);
  parameters.kernelParams = call.point_at_arguments(pointers_).data();
  return parameters;
}

void GraphCache::build(Graph& graph, std::span<KernelCall> calls) {
  if (graph.handle) cudaGraphDestroy(std::exchange(graph.handle, nullptr));  // of a build that failed
  check_cuda(cudaGraphCreate(&graph.handle, 0), "cudaGraphCreate");
  graph.nodes.resize(calls.size());
  for (size_t index = 0; index < calls.size(); ++index) {
    const cudaKernelNodeParams parameters = node_parameters(calls[index]);
    const cudaGraphNode_t* previous = index > 0 ? &graph.nodes[index - 1] : nullptr;
    check_cuda(
        cudaGraphAddKernelNode(&graph.nodes[index], graph.handle, previous, previous ? 1 : 0, &parameters),
        "cudaGraphAddKernelNode");
  }
  graph.calls.assign(calls.begin(), calls.end());
  check_cuda(cudaGraphInstantiateWithFlags(&graph.executable, graph.handle, 0),
             "cudaGraphInstantiateWithFlags");
}

GraphCache::Graph& GraphCache::entry_for(std::span<const KernelCall> calls) {
  constexpr size_t kMostGraphs = 16;
  const auto known = std::ranges::find_if(graphs_, [&](const Graph& graph) {
    return std::ranges::equal(graph.kernels, calls, {}, {}, &KernelCall::kernel);
  });
  if (known != graphs_.end()) {
    graphs_.splice(graphs_.begin(), graphs_, known);
    return graphs_.front();
  }
  if (graphs_.size() == kMostGraphs) graphs_.pop_back();
  Graph& fresh = graphs_.emplace_front();
  for (const KernelCall& call : calls) fresh.kernels.push_back(call.kernel);
  return fresh;
}

// Building a graph takes far longer than its launches, so sequences that come once must not get one.
bool GraphCache::launch(std::span<KernelCall> calls, cudaStream_t stream) {
  constexpr size_t kFewestNodes = 3;
  constexpr int kUsesWorthAGraph = 3;
  if (calls.size() < kFewestNodes) return false;
  Graph& graph = entry_for(calls);
  if (!graph.executable && ++graph.uses < kUsesWorthAGraph) return false;
  if (!graph.executable) build(graph, calls);
  for (size_t index = 0; index < calls.size(); ++index) {
    if (calls[index] == graph.calls[index]) continue;
    const cudaKernelNodeParams parameters = node_parameters(calls[index]);
    check_cuda(cudaGraphExecKernelNodeSetParams(graph.executable, graph.nodes[index], &parameters),
               "cudaGraphExecKernelNodeSetParams");
    graph.calls[index] = calls[index];
  }
  check_cuda(cudaGraphLaunch(graph.executable, stream), "cudaGraphLaunch");
  return true;
}

}  // namespace cudaimage
