#include "kernels/runtime/launch.hpp"

#include <algorithm>
#include <utility>

#include "kernels/core/error.hpp"

namespace cudaimage {
namespace {

bool same_extent(const dim3& a, const dim3& b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

void launch_on(cudaStream_t stream, const void* kernel, const LaunchShape& shape, void** arguments) {
  cudaLaunchAttribute priority{};
  priority.id = cudaLaunchAttributePriority;
  priority.val.priority = -1;  // one above a stream's
  const cudaLaunchConfig_t launch{shape.grid, shape.block, shape.shared_bytes,
                                  stream,     &priority,   shape.urgent ? 1U : 0U};
  check_cuda(cudaLaunchKernelExC(&launch, kernel, arguments), "cudaLaunchKernelExC");
}

}  // namespace

void detail::launch_kernel(Stream& stream, const void* kernel, const LaunchShape& shape, void** arguments) {
  stream.allow_shared_bytes(kernel, shape.shared_bytes);
  launch_on(stream.handle(), kernel, shape, arguments);
}

void detail::launch_or_gather(Stream& stream, const KernelLaunch& launch) {
  stream.allow_shared_bytes(launch.kernel, launch.shape.shared_bytes);
  if (launch.shape.urgent || !stream.gather(launch))
    launch_on(stream.handle(), launch.kernel, launch.shape, launch.arguments);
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

void KernelChain::add(const KernelLaunch& launch) {
  Call& call = next_call(launch.kernel, launch.shape);
  for (size_t index = 0; index < launch.argument_sizes.size(); ++index)
    call.append(launch.arguments[index], launch.argument_sizes[index]);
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

std::list<KernelChain::Graph>::iterator KernelChain::find_graph(std::span<const Call> calls) {
  return std::ranges::find_if(graphs_, [&](const Graph& graph) {
    return std::ranges::equal(graph.calls, calls, {}, &Call::kernel, &Call::kernel);
  });
}

KernelChain::Graph& KernelChain::graph_for(std::span<Call> calls) {
  constexpr size_t kMostGraphs = 8;
  if (const auto known = find_graph(calls); known != graphs_.end()) {
    graphs_.splice(graphs_.begin(), graphs_, known);
  } else {
    if (graphs_.size() == kMostGraphs) graphs_.pop_back();
    build(graphs_.emplace_front(), calls);
  }
  return graphs_.front();
}

void KernelChain::launch_as_graph(std::span<Call> calls, cudaStream_t stream) {
  Graph& graph = graph_for(calls);
  for (size_t index = 0; index < calls.size(); ++index) {
    if (calls[index] == graph.calls[index]) continue;
    const cudaKernelNodeParams parameters = node_parameters(calls[index]);
    check_cuda(cudaGraphExecKernelNodeSetParams(graph.executable, graph.nodes[index], &parameters),
               "cudaGraphExecKernelNodeSetParams");
    graph.calls[index] = calls[index];
  }
  check_cuda(cudaGraphLaunch(graph.executable, stream), "cudaGraphLaunch");
}

void KernelChain::launch_singly(Stream& stream) {
  for (Call& call : take_calls())
    detail::launch_kernel(stream, call.kernel, call.shape, node_parameters(call).kernelParams);
}

void KernelChain::submit(Stream& stream) {
  const std::span<Call> calls = take_calls();
  if (calls.empty()) return;
  for (const Call& call : calls) stream.allow_shared_bytes(call.kernel, call.shape.shared_bytes);
  launch_as_graph(calls, stream.handle());
}

// Building a graph takes far longer than its launches, so many kinds of pipeline that share a stream must
// not keep pushing out each other's.
void KernelChain::submit_cheaply(cudaStream_t stream) {
  constexpr size_t kFewestNodes = 3;
  constexpr int kSteadyRepeats = 4;
  const std::span<Call> calls = take_calls();
  if (calls.size() >= kFewestNodes) {
    const bool repeats = std::ranges::equal(calls, last_kernels_, {}, &Call::kernel);
    repeats_ = repeats ? std::min(repeats_ + 1, kSteadyRepeats) : 0;
    last_kernels_.clear();
    for (const Call& call : calls) last_kernels_.push_back(call.kernel);
    if (repeats_ == kSteadyRepeats || find_graph(calls) != graphs_.end())
      return launch_as_graph(calls, stream);
  }
  for (Call& call : calls) launch_on(stream, call.kernel, call.shape, node_parameters(call).kernelParams);
}

}  // namespace cudaimage
