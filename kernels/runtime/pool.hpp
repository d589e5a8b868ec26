#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "kernels/runtime/buffer.hpp"

namespace cudaimage {

// Memory on loan. It goes back when its last owner lets go, which takes no context and no driver call. The
// next borrower may write at once, so a stream holds the blocks that its work uses.
using PooledBuffer = std::shared_ptr<const Buffer>;

// Keeps one context's memory for later frames, whatever their size or pipeline. Any thread may use it.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  // At least `size` bytes, and at most about twice as many. The loan holds `token`.
  PooledBuffer take(Memory memory, size_t size, std::shared_ptr<const void> token = {});
  // The same without the context, but null if it would have to allocate.
  PooledBuffer take_idle(Memory memory, size_t size, std::shared_ptr<const void> token = {});

  // Starts a new period. A block is unused if it has lain idle through the whole of the last one.
  void age();
  size_t unused_bytes();
  bool free_one_unused();

 private:
  struct Idle {
    Buffer buffer;
    uint64_t period, number;  // of its return
  };
  using BySize = std::multimap<size_t, Idle>;
  struct Shelf {
    BySize idle;
    size_t idle_bytes = 0, lent_bytes = 0;
  };

  bool is_unused(const Idle& idle) const { return idle.period + 1 < period_; }
  Shelf& shelf(Memory memory) { return shelves_[static_cast<size_t>(memory)]; }
  // A block keeps its entry while it is lent, so that its return allocates nothing.
  PooledBuffer lend(BySize::node_type entry, std::shared_ptr<const void> token);
  Buffer allocate(Memory memory, size_t size);
  void free_oldest(Memory memory, size_t bytes);
  void put_back(BySize::node_type entry);

  std::mutex mutex_;
  std::array<Shelf, 3> shelves_;
  uint64_t period_ = 0, returns_ = 0;
};

}  // namespace cudaimage
