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
  PooledBuffer take_foreign(uint64_t key, const std::function<Buffer()>& make);

  // Starts a new period. A buffer is unused if it has lain idle through the whole of the last one.
  void age();
  size_t unused_bytes();
  bool free_one_unused();
  void free_idle();

 private:
  struct Idle {
    Buffer buffer;
    uint64_t period, number;  // of its return
  };
  using ByKey = std::multimap<uint64_t, Idle>;  // our own memory's key is its size

  struct Shelf {
    ByKey idle;
    size_t idle_bytes = 0, lent_bytes = 0;

    ByKey::node_type extract(ByKey::const_iterator entry);
  };

  bool is_unused(const Idle& idle) const { return idle.period + 1 < period_; }
  Shelf& shelf(Memory memory) { return shelves_[static_cast<size_t>(memory)]; }
  // A buffer keeps its entry while it is lent, so that its return allocates nothing.
  ByKey::node_type take_idle(Memory memory, uint64_t least_key, uint64_t most_key);
  ByKey::node_type allocate(Memory memory, uint64_t key, const std::function<Buffer()>& make);
  PooledBuffer lend(ByKey::node_type entry, std::shared_ptr<const void> token);
  void free_oldest(Memory memory, size_t bytes);
  void put_back(ByKey::node_type entry);

  Context context_;
  std::mutex mutex_;
  std::array<Shelf, 4> shelves_;
  uint64_t period_ = 0, returns_ = 0;
};

}  // namespace cudaimage
