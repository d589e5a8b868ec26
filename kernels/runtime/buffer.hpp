#pragma once

#include <cstdint>
#include <memory>

namespace cudaimage {

// Kernels can read and write Pinned memory through the host's pointer.
// Foreign memory is an object that another library has allocated.
enum class Memory { Pageable, Pinned, Device, Foreign };

// Bytes straight from the system, aligned to 256 and not initialised. CUDA memory needs its context current,
// also to be freed, and freeing it waits for the whole device: frames take theirs from a MemoryPool.
class Buffer {
 public:
  explicit Buffer(Memory memory, size_t size = 0);
  Buffer(void* foreign, size_t size, void (*free)(void*))
      : memory_(Memory::Foreign), capacity_(size), data_(foreign, free) {}

  uint8_t* data() const { return as<uint8_t>(); }
  size_t capacity() const { return capacity_; }
  Memory memory() const { return memory_; }

  template <class T>
  T* as() const {
    return static_cast<T*>(data_.get());
  }

 private:
  Memory memory_;
  size_t capacity_;
  std::unique_ptr<void, void (*)(void*)> data_{nullptr, nullptr};
};

}  // namespace cudaimage
