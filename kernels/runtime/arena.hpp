#pragma once

#include <vector>

#include "kernels/core/math.hpp"
#include "kernels/runtime/stream.hpp"

namespace cudaimage {

// Many small pieces of memory, which go back once the arena is gone and the host has waited for the stream.
// They come from a few blocks of one size, so a pool that has served one batch serves any other.
class Arena {
 public:
  Arena(Stream& stream, size_t block_bytes) : stream_(stream), block_bytes_(block_bytes) {}

  uint8_t* take(size_t size) {
    constexpr size_t kAlignment = 256;
    size = round_up(size, kAlignment);
    if (size > block_bytes_ / 4) return add_block(size);
    if (size > left_) {
      next_ = add_block(block_bytes_);
      left_ = block_bytes_;
    }
    left_ -= size;
    next_ += size;
    return next_ - size;
  }

  template <class T>
  T* take_array(size_t count) {
    return reinterpret_cast<T*>(take(count * sizeof(T)));
  }

 private:
  uint8_t* add_block(size_t size) {
    stream_.hold(blocks_.emplace_back(stream_.pool().take(stream_.image_memory(), size)));
    return blocks_.back()->data();
  }

  Stream& stream_;
  size_t block_bytes_;
  std::vector<PooledBuffer> blocks_;
  uint8_t* next_ = nullptr;
  size_t left_ = 0;
};

}  // namespace cudaimage
