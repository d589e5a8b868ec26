#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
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
  ~MemoryPool() { free_idle(); }

  const Context& context() const { return context_; }

  // At least `size` bytes, and at most about twice as many. The loan holds `token`.
  PooledBuffer take(Memory memory, size_t size, std::shared_ptr<const void> token = {});
  // A foreign buffer that has been made for this key.
  PooledBuffer take_foreign(uint64_t key, const std::function<Buffer()>& make) {
    return lend(Memory::Foreign, key, key, make, {});
  }

  // Starts a new period, and returns the bytes that are unused: they have lain idle through all of the last.
  size_t age();
  bool free_one_unused();  // the largest of a kind of memory
  void free_idle();

 private:
  struct Idle {
    Buffer buffer;
    uint64_t period = 0, number = 0;  // of its return
  };
  using IdleByKey = std::multimap<uint64_t, Idle>;  // our own memory's key is its size
  // One kind of memory. Sources take pinned memory while other threads take the device's, so each has a lock.
  struct Shelf {
    std::mutex mutex;
    IdleByKey idle;
    size_t idle_bytes = 0, all_bytes = 0;
    uint64_t returns = 0;
  };

  PooledBuffer lend(Memory memory, uint64_t key, uint64_t most, const std::function<Buffer()>& make,
                    std::shared_ptr<const void> token);
  IdleByKey::node_type allocate(Shelf& shelf, uint64_t key, const std::function<Buffer()>& make);
  size_t free_one(Shelf& shelf, const std::function<uint64_t(const Idle&)>& rank);
  size_t unused_bytes(const Idle& idle) const {
    return idle.period + 1 < period_ ? idle.buffer.capacity() : 0;
  }

  Context context_;
  std::array<Shelf, 4> shelves_;
  std::atomic<uint64_t> period_ = 0;
};

}  // namespace cudaimage
