#pragma once

#include <cstring>
#include <list>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels/core/math.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage {

struct LaunchShape {
  dim3 grid, block;
  size_t shared_bytes = 0;
  bool urgent = false;  // its blocks go before those of other streams, because later frames wait for it
};

// A launch whose arguments are still the caller's.
struct KernelLaunch {
  const void* kernel;
  LaunchShape shape;
  void** arguments;
  std::span<const size_t> argument_sizes;
};

namespace detail {

template <class... Parameters>
const void* kernel_handle(void (*kernel)(Parameters...)) {
#ifdef CUDAIMAGE_EMULATED
  return emulator::register_kernel(kernel);
#else
  return reinterpret_cast<const void*>(kernel);
#endif
}

void launch_kernel(Stream& stream, const void* kernel, const LaunchShape& shape, void** arguments);
void launch_or_gather(Stream& stream, const KernelLaunch& launch);

}  // namespace detail

// Every kernel starts here or in a KernelChain: unlike <<<>>>, these check the launch, raise the shared
// memory limit, and compile as plain C++ for the emulator.
template <class... Parameters>
void launch(Stream& stream, void (*kernel)(Parameters...), const LaunchShape& shape,
            std::type_identity_t<Parameters>... arguments) {
  static constexpr size_t kSizes[] = {sizeof(Parameters)...};
  void* pointers[] = {&arguments...};
  detail::launch_or_gather(stream, {detail::kernel_handle(kernel), shape, pointers, kSizes});
}

// A row of the table that a shared launch reads. The job follows it.
struct alignas(16) SharedTask {
  uint32_t blocks_across, blocks_down;
};

// Kernels that run one after another, started as one CUDA graph. Add each frame's kernels anew, then
// submit: only the nodes whose shape or arguments differ from the last time are updated. A graph is kept for
// each of the last few sequences of kernels, since a folder mixes kinds of files.
//
// The graph is built node by node, since a stream capture fails, and makes the other call fail, when any
// thread of the application synchronises the context meanwhile.
class KernelChain {
 public:
  template <class... Parameters>
  void add(void (*kernel)(Parameters...), const LaunchShape& shape,
           std::type_identity_t<Parameters>... arguments) {
    Call& call = next_call(detail::kernel_handle(kernel), shape);
    (call.append(&arguments, sizeof(Parameters)), ...);
  }

  void add(const KernelLaunch& launch);

  // `shared` does the same for a table of jobs. See add_stage.
  template <class Job>
  void add_shareable(void (*kernel)(Job), void (*shared)(const SharedTask*), const LaunchShape& shape,
                     const Job& job) {
    add(kernel, shape, job);
    calls_[added_ - 1].shared_kernel = detail::kernel_handle(shared);
  }

  void submit(Stream& stream);

  // The same without a graph, for kernels that change with each frame.
  void launch_singly(Stream& stream);

  // Whichever of the two costs the host less, for kernels whose shared memory is already allowed.
  void submit_cheaply(cudaStream_t stream);

  // The same for chains that do not depend on each other. Their nth kernels share a launch where they can.
  static void launch_together(std::span<KernelChain* const> chains, Stream& stream);

  // Forgets what was added since the last submit.
  void clear() { added_ = 0; }

 private:
  struct Call {
    const void* kernel = nullptr;
    const void* shared_kernel = nullptr;
    LaunchShape shape;
    std::vector<uint8_t> argument_bytes;
    std::vector<size_t> argument_offsets;

    void append(const void* argument, size_t size);
    bool operator==(const Call& other) const;
  };

  struct Graph {
    Graph() = default;
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;
    ~Graph();

    std::vector<Call> calls;
    std::vector<cudaGraphNode_t> nodes;
    cudaGraph_t handle = nullptr;
    cudaGraphExec_t executable = nullptr;
  };

  class SharedLaunches;

  Call& next_call(const void* kernel, const LaunchShape& shape);
  cudaKernelNodeParams node_parameters(Call& call);
  std::span<Call> take_calls() { return {calls_.data(), std::exchange(added_, 0)}; }
  void launch_as_graph(std::span<Call> calls, cudaStream_t stream);
  std::list<Graph>::iterator find_graph(std::span<const Call> calls);
  Graph& graph_for(std::span<Call> calls);
  void build(Graph& graph, std::span<Call> calls);

  std::vector<Call> calls_;  // reused, so that a frame allocates nothing
  size_t added_ = 0;
  std::vector<void*> argument_pointers_;
  std::list<Graph> graphs_;  // the last one used comes first
  std::vector<const void*> last_kernels_;
  int repeats_ = 0;  // of those, in a row
};

}  // namespace cudaimage
