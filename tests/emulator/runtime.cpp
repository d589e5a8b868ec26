// The part of the CUDA runtime that the kernels use. It poses as a small Turing GPU, and does work at once.
#include <cstdlib>
#include <cstring>
#include <list>
#include <mutex>
#include <unordered_map>

#include "tests/emulator/kernel.hpp"

namespace {

constexpr int kMultiprocessors = 4;
constexpr int kMaxSharedBytes = 64 << 10;

std::mutex device_mutex;

std::unordered_map<const void*, emulator::ArgumentBinder>& binders() {
  static std::unordered_map<const void*, emulator::ArgumentBinder> table;
  return table;
}

struct Launch {
  emulator::ThreadBody body;
  dim3 grid, block;
  size_t shared_bytes;

  cudaError_t run() const {
    const size_t threads = size_t{block.x} * block.y * block.z;
    if (threads == 0 || threads > 1024 || block.z > 64 || grid.x == 0 || grid.y == 0 || grid.z == 0 ||
        grid.y > 65535 || grid.z > 65535 || shared_bytes > kMaxSharedBytes) {
      return cudaErrorInvalidConfiguration;
    }
    const std::lock_guard lock(device_mutex);
    emulator::run_grid(body, grid, block, shared_bytes);
    return cudaSuccess;
  }
};

Launch bind(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes) {
  const std::lock_guard lock(device_mutex);
  return {binders().at(kernel)(arguments), grid, block, shared_bytes};
}

Launch bind(const cudaKernelNodeParams& node) {
  return bind(node.func, node.gridDim, node.blockDim, node.kernelParams, node.sharedMemBytes);
}

// New memory holds garbage, as it may on a device.
cudaError_t allocate(void** pointer, size_t size) {
  if (posix_memalign(pointer, 256, size) != 0) return cudaErrorMemoryAllocation;
  std::memset(*pointer, 0xa5, size);
  return cudaSuccess;
}

template <class T>
cudaError_t create(T** handle) {
  *handle = new T;
  return cudaSuccess;
}

template <class T>
cudaError_t destroy(T* handle) {
  delete handle;
  return cudaSuccess;
}

}  // namespace

struct CUstream_st {};
struct CUevent_st {};
struct CUgraphNode_st {
  Launch launch;
};
struct CUgraph_st {
  std::list<CUgraphNode_st> nodes;
};
struct CUgraphExec_st {
  CUgraph_st* graph;
};

void emulator::register_binder(const void* handle, ArgumentBinder binder) {
  const std::lock_guard lock(device_mutex);
  if (!binders().contains(handle)) binders()[handle] = std::move(binder);
}

const char* cudaGetErrorString(cudaError_t code) {
  return code == cudaErrorMemoryAllocation ? "out of memory" : "invalid configuration";
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  *value = attribute == cudaDevAttrMultiProcessorCount ? kMultiprocessors : kMaxSharedBytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, size_t size) { return allocate(pointer, size); }
cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned) { return allocate(pointer, size); }
cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }

cudaError_t cudaFree(void* pointer) {
  std::free(pointer);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind, cudaStream_t) {
  std::memcpy(to, from, size);
  return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_stride, const void* from, size_t from_stride, size_t width,
                              size_t height, cudaMemcpyKind, cudaStream_t) {
  for (size_t y = 0; y < height; ++y) {
    std::memcpy(static_cast<char*>(to) + y * to_stride, static_cast<const char*>(from) + y * from_stride,
                width);
  }
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t) {
  std::memset(to, value, size);
  return cudaSuccess;
}

cudaError_t cudaMemset2DAsync(void* to, size_t stride, int value, size_t width, size_t height, cudaStream_t) {
  for (size_t y = 0; y < height; ++y) std::memset(static_cast<char*>(to) + y * stride, value, width);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return create(stream); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return create(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventQuery(cudaEvent_t) { return cudaSuccess; }

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return cudaSuccess; }

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  *attributes = {};
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t) {
  return bind(kernel, grid, block, arguments, shared_bytes).run();
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) { return create(graph); }
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return destroy(executable); }

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*, size_t,
                                   const cudaKernelNodeParams* parameters) {
  graph->nodes.push_back({bind(*parameters)});
  *node = &graph->nodes.back();
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long) {
  *executable = new CUgraphExec_st{graph};
  return cudaSuccess;
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* parameters) {
  node->launch = bind(*parameters);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t) {
  for (const CUgraphNode_st& node : executable->graph->nodes) {
    if (const cudaError_t result = node.launch.run(); result != cudaSuccess) return result;
  }
  return cudaSuccess;
}
