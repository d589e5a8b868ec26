#pragma once

#include <algorithm>

#include "kernels/core/math.hpp"
#include "kernels/runtime/pool.hpp"

namespace cudaimage {

// A part of a pooled buffer, which it keeps.
struct Slice {
  PooledBuffer buffer;
  uint8_t* data = nullptr;
  size_t size = 0;
};

// Cuts many small slices from a few buffers of one size, so a pool that has served one batch serves any
// other.
class Arena {
 public:
  Arena(Memory memory, size_t buffer_bytes) : memory_(memory), buffer_bytes_(buffer_bytes) {}

  // It may lie over `spent`, if that was the last one.
  Slice take(size_t size, MemoryPool& pool, const Slice& spent = {}) {
    constexpr size_t kAlignment = 256;
    size = round_up(std::max<size_t>(size, 1), kAlignment);
    if (buffer_ && spent.buffer == buffer_ && spent.data + spent.size == buffer_->data() + used_ &&
        used_ - spent.size + size <= buffer_bytes_) {
      used_ += size - std::min(size, spent.size);
      return {buffer_, spent.data, size};
    }
    if (size > buffer_bytes_ / 2) {
      const PooledBuffer own = pool.take(memory_, size);
      return {own, own->data(), size};
    }
    if (!buffer_ || used_ + size > buffer_bytes_) {
      buffer_ = pool.take(memory_, buffer_bytes_);
      used_ = 0;
    }
    used_ += size;
    return {buffer_, buffer_->data() + used_ - size, size};
  }

 private:
  Memory memory_;
  size_t buffer_bytes_;
  PooledBuffer buffer_;
  size_t used_ = 0;
};

}  // namespace cudaimage
