#pragma once

#include <algorithm>
#include <utility>

#include "kernels/core/math.hpp"
#include "kernels/runtime/pool.hpp"

namespace cudaimage {

// A part of a pooled buffer, which it keeps.
struct Slice {
  PooledBuffer buffer;
  uint8_t* data = nullptr;
  size_t size = 0;
};

// What a stream's scratch memory is for. In a batch, the two sides of uploads lie so that one copy takes all.
enum class Purpose { Work, Upload };

// Cuts a batch's many small slices from a few buffers of fixed sizes, so a pool that has served one batch
// serves any other.
class Arena {
 public:
  Slice spent;  // the next slice may lie over this one, if it was the last

  Slice take(MemoryPool& pool, Memory memory, size_t size, Purpose purpose) {
    constexpr size_t kAlignment = 256, kMegabyte = size_t{1} << 20;
    const bool on_device = memory == Memory::Device, is_work = purpose == Purpose::Work;
    const size_t buffer_bytes = (on_device && is_work ? 4 : 2) * kMegabyte;
    Slice& rest = unused_[on_device][is_work];
    size = round_up(std::max<size_t>(size, 1), kAlignment);
    const Slice last = std::exchange(spent, {});
    if (last.buffer == rest.buffer && last.data + last.size == rest.data && size <= last.size + rest.size) {
      cut(rest, size - std::min(size, last.size));
      return {last.buffer, last.data, size};
    }
    if (size > buffer_bytes / 2) return whole(pool.take(memory, size), size);
    if (size > rest.size) rest = whole(pool.take(memory, buffer_bytes), buffer_bytes);
    return cut(rest, size);
  }

 private:
  static Slice whole(const PooledBuffer& buffer, size_t size) { return {buffer, buffer->data(), size}; }

  static Slice cut(Slice& rest, size_t size) {
    rest.size -= size;
    return {rest.buffer, std::exchange(rest.data, rest.data + size), size};
  }

  Slice unused_[2][2];
};

}  // namespace cudaimage
