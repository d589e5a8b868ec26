#pragma once

#include "kernels/runtime/stream.hpp"

namespace cudaimage {

// Memory for one stream's work, which stays in place from frame to frame while it suits their size.
class Scratch {
 public:
  Scratch(Stream& stream, Memory memory, size_t size = 0) : stream_(stream), memory_(memory) {
    if (size > 0) reserve(size);
  }
  explicit Scratch(Stream& stream) : Scratch(stream, stream.image_memory()) {}

  // Makes room for `size` bytes. Returns true if that took other memory, which loses the contents. Work that
  // is queued keeps the old memory.
  bool reserve(size_t size) {
    constexpr size_t kNegligible = size_t{1} << 20;
    if (block_ && size <= capacity() && capacity() <= 4 * size + kNegligible) return false;
    if (block_) stream_.hold(std::move(block_));
    block_ = stream_.pool().take(memory_, size);
    return true;
  }

  uint8_t* data() const { return block_->data(); }
  size_t capacity() const { return block_->capacity(); }

  template <class T>
  T* as() const {
    return block_->as<T>();
  }

 private:
  Stream& stream_;
  Memory memory_;
  PooledBuffer block_;
};

}  // namespace cudaimage
