#pragma once

#include <cstring>
#include <type_traits>
#include <vector>

#include "kernels/core/math.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage {

struct LaunchShape {
  dim3 grid, block;
  size_t shared_bytes = 0;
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

}  // namespace detail

// Every kernel starts here or in a KernelChain: unlike <<<>>>, these check the launch, raise the shared
// memory limit, and compile as plain C++ for the emulator.
template <class... Parameters>
void launch(Stream& stream, void (*kernel)(Parameters...), const LaunchShape& shape,
            std::type_identity_t<Parameters>... arguments) {
  void* pointers[] = {&arguments...};
  detail::launch_kernel(stream, detail::kernel_handle(kernel), shape, pointers);
}

// Kernels that run one after another, started as one CUDA graph. Add each frame's kernels anew, then
// submit: only the nodes whose shape or arguments differ from the last time are updated.
//
// The graph is built node by node, since a stream capture fails, and makes the other call fail, when any
// thread of the application synchronises the context meanwhile.
class KernelChain {
 public:
  KernelChain() = default;
  KernelChain(const KernelChain&) = delete;
  KernelChain& operator=(const KernelChain&) = delete;
  ~KernelChain();

  template <class... Parameters>
  void add(void (*kernel)(Parameters...), const LaunchShape& shape,
           std::type_identity_t<Parameters>... arguments) {
    Call& call = next_call(detail::kernel_handle(kernel), shape);
    (call.append(&arguments, sizeof(Parameters)), ...);
  }

  void submit(Stream& stream);

  // Forgets what was added since the last submit.
  void clear() { added_ = 0; }

 private:
  struct Call {
    const void* kernel = nullptr;
    LaunchShape shape;
    std::vector<uint8_t> argument_bytes;
    std::vector<size_t> argument_offsets;

    void append(const void* argument, size_t size);
    bool operator==(const Call& other) const;
  };

  Call& next_call(const void* kernel, const LaunchShape& shape);
  cudaKernelNodeParams node_parameters(Call& call);
  bool graph_has_kernels(size_t count) const;
  void build_graph(size_t count);
  void destroy_graph();

  std::vector<Call> calls_;  // reused, so that a frame allocates nothing
  size_t added_ = 0;
  std::vector<void*> argument_pointers_;
  std::vector<Call> calls_in_graph_;
  std::vector<cudaGraphNode_t> nodes_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace cudaimage
