// The part of the CUDA runtime that the kernels and the plugin use. It poses as a small Turing GPU.
#include <atomic>
#include <cstring>
#include <list>
#include <unordered_map>
#include <vector>

#include "tests/emulator/gpu.hpp"
#include "tests/emulator/kernel.hpp"

using emulator::end_of;
using emulator::Gpu;
using emulator::MemoryKind;
using emulator::Queue;

namespace {

std::atomic<size_t> most_shared_bytes = size_t{64} << 10;
std::atomic<bool> refuses_next_launch = false;

std::unordered_map<const void*, emulator::ArgumentBinder>& binders() {
  static auto& table = *new std::unordered_map<const void*, emulator::ArgumentBinder>;
  return table;
}

// Calls work(gpu, queue). A stream of another context than the current one is an error.
template <class Work>
cudaError_t on_stream(cudaStream_t stream, const Work& work) {
  Gpu gpu;
  const std::shared_ptr<Queue> queue =
      !stream || stream == cudaStreamLegacy ? gpu.default_queue() : stream->queue;
  if (queue->context != emulator::current_context()) return cudaErrorInvalidResourceHandle;
  work(gpu, queue);
  return cudaSuccess;
}

struct Launch {
  emulator::ThreadBody body;
  dim3 grid, block;
  size_t shared_bytes;

  cudaError_t add_to(cudaStream_t stream) const {
    const size_t threads = size_t{block.x} * block.y * block.z;
    if (threads == 0 || threads > 1024 || block.z > 64 || grid.x == 0 || grid.y == 0 || grid.z == 0 ||
        grid.y > 65535 || grid.z > 65535 || shared_bytes > most_shared_bytes) {
      return cudaErrorInvalidConfiguration;
    }
    if (refuses_next_launch.exchange(false)) return cudaErrorMemoryAllocation;
    return on_stream(stream, [&](Gpu& gpu, const auto& queue) {
      gpu.add_kernel(*queue, [*this] { emulator::run_grid(body, grid, block, shared_bytes); });
    });
  }
};

Launch bind(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes) {
  const Gpu gpu;
  return {binders().at(kernel)(arguments), grid, block, shared_bytes};
}

Launch bind(const cudaKernelNodeParams& node) {
  return bind(node.func, node.gridDim, node.blockDim, node.kernelParams, node.sharedMemBytes);
}

cudaError_t allocate(void** pointer, MemoryKind kind, size_t size) {
  *pointer = Gpu().allocate(kind, size);
  return *pointer ? cudaSuccess : cudaErrorMemoryAllocation;
}

void copy_rows(void* to, size_t to_stride, const void* from, size_t from_stride, size_t width,
               size_t height) {
  for (size_t y = 0; y < height; ++y) {
    std::memcpy(static_cast<char*>(to) + y * to_stride, static_cast<const char*>(from) + y * from_stride,
                width);
  }
}

template <class T>
cudaError_t create(T** handle) {
  *handle = new T;
  return cudaSuccess;
}

template <class T>
cudaError_t destroy(T* handle) {
  const Gpu gpu;
  delete handle;
  return cudaSuccess;
}

}  // namespace

size_t emulator::set_most_shared_bytes(size_t bytes) { return most_shared_bytes.exchange(bytes); }
void emulator::refuse_next_launch() { refuses_next_launch = true; }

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
  const Gpu gpu;
  if (!binders().contains(handle)) binders()[handle] = std::move(binder);
}

const char* cudaGetErrorString(cudaError_t code) {
  if (code == cudaErrorMemoryAllocation) return "out of memory";
  return code == cudaErrorInvalidResourceHandle ? "another context is current" : "invalid configuration";
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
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
  *value = static_cast<int>(most_shared_bytes);
  if (attribute == cudaDevAttrMultiProcessorCount) *value = emulator::kMultiprocessors;
  if (attribute == cudaDevAttrMaxThreadsPerMultiProcessor) *value = 1024;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = emulator::kDeviceBytes;
  *free = *total - emulator::counters().device_bytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, size_t size) { return allocate(pointer, MemoryKind::Device, size); }
cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned) {
  return allocate(pointer, MemoryKind::Pinned, size);
}

cudaError_t cudaFree(void* pointer) {
  Gpu gpu;
  gpu.wait_for_device();
  gpu.free(pointer);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const MemoryKind kind = Gpu().kind_of(pointer);
  attributes->type = kind == MemoryKind::Pinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
  if (kind == MemoryKind::Pageable) attributes->type = cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

// Pageable memory is read, or written, before the call returns.
cudaError_t cudaMemcpy2DAsync(void* to, size_t to_stride, const void* from, size_t from_stride, size_t width,
                              size_t height, cudaMemcpyKind, cudaStream_t stream) {
  return on_stream(stream, [&](Gpu& gpu, const auto& queue) {
    if (gpu.kind_of(from) == MemoryKind::Pageable) {
      std::vector<char> staged(width * height);
      copy_rows(staged.data(), width, from, from_stride, width, height);
      queue->waiting.push_back({[=, staged = std::move(staged)] {
        copy_rows(to, to_stride, staged.data(), width, width, height);
      }});
    } else {
      queue->waiting.push_back({[=] { copy_rows(to, to_stride, from, from_stride, width, height); }});
    }
    if (gpu.kind_of(to) == MemoryKind::Pageable) gpu.wait(end_of(queue));
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, size, from, size, size, 1, kind, stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  const cudaError_t result = cudaMemcpyAsync(to, from, size, kind, cudaStreamLegacy);
  return result != cudaSuccess ? result : cudaStreamSynchronize(cudaStreamLegacy);
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  return on_stream(stream, [&](Gpu&, const auto& queue) {
    queue->waiting.push_back({[=] { std::memset(to, value, size); }});
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  *stream = new CUstream_st{Gpu().new_queue()};
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return on_stream(stream, [](Gpu& gpu, const auto& queue) { gpu.wait(end_of(queue)); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return on_stream(stream, [&](Gpu&, const auto& queue) { queue->waiting.push_back({{}, event->point}); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return create(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }
cudaError_t cudaEventQuery(cudaEvent_t event) {
  return Gpu().poll(event->point) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return on_stream(stream, [&](Gpu&, const auto& queue) { event->point = end_of(queue); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  Gpu().wait(event->point);
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return cudaSuccess; }

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  *attributes = {};
  return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* kernel, void** arguments) {
  return bind(kernel, launch->gridDim, launch->blockDim, arguments, launch->dynamicSmemBytes)
      .add_to(launch->stream);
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

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  for (const CUgraphNode_st& node : executable->graph->nodes) {
    if (const cudaError_t result = node.launch.add_to(stream); result != cudaSuccess) return result;
  }
  return cudaSuccess;
}
