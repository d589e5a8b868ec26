#include "kernels/runtime/buffer.hpp"

#include <new>
#include <utility>

#include "kernels/core/error.hpp"
#include "kernels/core/math.hpp"

namespace cudaimage {
namespace {

constexpr std::align_val_t kHostAlignment{256};
constexpr size_t kWidestLoad = 16;

uint8_t* allocate(Memory memory, size_t size) {
  void* data = nullptr;
  switch (memory) {
    case Memory::Pageable:
      data = operator new(size, kHostAlignment);
      break;
    case Memory::Pinned:
      check_cuda(cudaHostAlloc(&data, size, cudaHostAllocPortable | cudaHostAllocMapped), "cudaHostAlloc");
      break;
    case Memory::Device:
      check_cuda(cudaMalloc(&data, size), "cudaMalloc");
      break;
    case Memory::Foreign:
      throw std::logic_error("foreign memory is allocated by its owner");
  }
  return static_cast<uint8_t*>(data);
}

}  // namespace

Buffer::Buffer(Memory memory, size_t size)
    : memory_(memory),
      capacity_(round_up(size, kWidestLoad)),
      data_(size > 0 ? allocate(memory, capacity_) : nullptr) {}

Buffer::Buffer(Buffer&& other) noexcept
    : memory_(other.memory_),
      capacity_(std::exchange(other.capacity_, 0)),
      data_(std::exchange(other.data_, nullptr)),
      free_(other.free_) {}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(memory_, other.memory_);
  std::swap(data_, other.data_);
  std::swap(capacity_, other.capacity_);
  std::swap(free_, other.free_);
  return *this;
}

Buffer::~Buffer() {
  if (!data_) return;
  switch (memory_) {
    case Memory::Pageable:
      operator delete(data_, kHostAlignment);
      break;
    case Memory::Pinned:
      cudaFreeHost(data_);
      break;
    case Memory::Device:
      cudaFree(data_);
      break;
    case Memory::Foreign:
      free_(data_);
      break;
  }
}

}  // namespace cudaimage
