#include "kernels/runtime/buffer.hpp"

#include "kernels/core/error.hpp"
#include "kernels/core/math.hpp"

namespace cudaimage {

// The capacity leaves room for a kernel's widest load.
Buffer::Buffer(Memory memory, size_t size) : memory_(memory), capacity_(round_up<size_t>(size, 16)) {
  constexpr std::align_val_t kAlignment{256};
  if (size == 0) return;
  void* data = nullptr;
  if (memory == Memory::Device) {
    check_cuda(cudaMalloc(&data, capacity_), "cudaMalloc");
    data_ = {data, [](void* own) { cudaFree(own); }};
  } else if (memory == Memory::Pinned) {
    check_cuda(cudaHostAlloc(&data, capacity_, cudaHostAllocPortable | cudaHostAllocMapped), "cudaHostAlloc");
    data_ = {data, [](void* own) { cudaFreeHost(own); }};
  } else {
    data_ = {operator new(capacity_, kAlignment), [](void* own) { operator delete(own, kAlignment); }};
  }
}

}  // namespace cudaimage
