#pragma once

#include <cstddef>
#include <cstdint>

namespace cudaimage {

// Kernels can read and write Pinned memory through the host's pointer.
enum class Memory { Pageable, Pinned, Device };

// Owned bytes, aligned to 256 and not initialised. CUDA memory needs its context current, also to be freed.
class Buffer {
 public:
  explicit Buffer(Memory memory, size_t size = 0);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  // Makes room for `size` bytes. Returns true if that took new memory, which loses the contents. Growth
  // waits for the device, so it leaves headroom for the next frames.
  bool reserve(size_t size);

  uint8_t* data() const { return data_; }
  size_t capacity() const { return capacity_; }
  Memory memory() const { return memory_; }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  void release() noexcept;

  Memory memory_;
  uint8_t* data_ = nullptr;
  size_t capacity_ = 0;
};

}  // namespace cudaimage
