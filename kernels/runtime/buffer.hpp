#pragma once

#include <cstddef>
#include <cstdint>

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
      : memory_(Memory::Foreign), capacity_(size), data_(static_cast<uint8_t*>(foreign)), free_(free) {}
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  uint8_t* data() const { return data_; }
  size_t capacity() const { return capacity_; }
  Memory memory() const { return memory_; }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  Memory memory_;
  size_t capacity_;
  uint8_t* data_;
  void (*free_)(void*) = nullptr;
};

}  // namespace cudaimage
