#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "kernels/runtime/buffer.hpp"
#include "kernels/runtime/context.hpp"

namespace cudaimage {

// Memory on loan. It goes back when its last owner lets go, which takes no context and no driver call. The
// next borrower may write at once, so a stream holds the buffers that its work uses.
using PooledBuffer = std::shared_ptr<const Buffer>;

// Keeps one context's memory for later frames, whatever their size or pipeline. Any thread may use it.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  explicit MemoryPool(Context context = {}) : context_(std::move(context)) {}
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool() { free_idle(); }

  // At least `size` bytes, and at most about twice as many. The loan holds `token`.
  PooledBuffer take(Memory memory, size_t size, std::shared_ptr<const void> token = {});
  // A foreign buffer that has been made for this key.
  PooledBuffer take_foreign(uint64_t key, const std::function<Buffer()>& make) {
    return lend({Memory::Foreign, key}, key, make, {});
  }

  // Starts a new period, and returns the bytes that are unused: they have lain idle through all of the last.
  size_t age();
  bool free_one_unused();  // the largest
  void free_idle();

 private:
  struct Idle {
    Buffer buffer;
    uint64_t period, number;  // of its return
  };
  struct Totals {
    size_t idle_bytes, all_bytes;
  };
  using Key = std::pair<Memory, uint64_t>;  // our own memory's number is its size
  using Shelf = std::multimap<Key, Idle>;

  PooledBuffer lend(Key key, uint64_t most, const std::function<Buffer()>& make,
                    std::shared_ptr<const void> token);
  Shelf::node_type allocate(Key key, const std::function<Buffer()>& make);
  Shelf::node_type extract(Shelf::const_iterator entry);
  size_t free_one(const std::function<uint64_t(const Idle&)>& rank);
  size_t bytes_if_unused(const Idle& idle) const {
    return idle.period + 1 < period_ ? idle.buffer.capacity() : 0;
  }
  Totals& totals(Memory memory) { return totals_[static_cast<size_t>(memory)]; }

  Context context_;
  std::mutex mutex_;
  Shelf idle_;
  std::array<Totals, 4> totals_{};
  uint64_t period_ = 0, returns_ = 0;
};

}  // namespace cudaimage
