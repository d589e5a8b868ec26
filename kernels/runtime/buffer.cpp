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
  }
  return static_cast<uint8_t*>(data);
}

}  // namespace

Buffer::Buffer(Memory memory, size_t size) : memory_(memory) { reserve(size); }

Buffer::Buffer(Buffer&& other) noexcept
    : memory_(other.memory_),
      data_(std::exchange(other.data_, nullptr)),
      capacity_(std::exchange(other.capacity_, 0)) {}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(memory_, other.memory_);
  std::swap(data_, other.data_);
  std::swap(capacity_, other.capacity_);
  return *this;
}

Buffer::~Buffer() { release(); }

bool Buffer::reserve(size_t size) {
  if (size <= capacity_) return false;
  const size_t headroom = data_ ? size / 4 : 0;
  const size_t capacity = round_up(size + headroom, kWidestLoad);
  release();
  data_ = allocate(memory_, capacity);
  capacity_ = capacity;
  return true;
}

void Buffer::release() noexcept {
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
  }
  data_ = nullptr;
  capacity_ = 0;
}

}  // namespace cudaimage
