#include "kernels/runtime/pool.hpp"

#include <algorithm>
#include <bit>

#include "kernels/core/error.hpp"
#include "kernels/core/math.hpp"

namespace cudaimage {

// Coarse classes of size suit pictures that differ a little; fine ones waste less where it counts. The driver
// gives large device buffers whole pages of 2 MB, so finer classes would only make more of them.
PooledBuffer MemoryPool::take(Memory memory, size_t size, std::shared_ptr<const void> token) {
  constexpr size_t kSmallest = 4096, kLarge = size_t{2} << 20;
  size = size <= kSmallest ? kSmallest : round_up(size, std::bit_floor(size) / (size < kLarge ? 4 : 32));
  const size_t taken = memory == Memory::Device && size > kLarge / 2 ? round_up(size, kLarge) : size;
  const auto make = [&] { return Buffer(memory, taken); };
  return lend(memory, taken, 2 * size, make, std::move(token));
}

// A buffer keeps its entry while it is lent, so that its return allocates nothing.
PooledBuffer MemoryPool::lend(Memory memory, uint64_t key, uint64_t most, const std::function<Buffer()>& make,
                              std::shared_ptr<const void> token) {
  Shelf& shelf = shelves_[static_cast<size_t>(memory)];
  IdleByKey::node_type entry;
  std::unique_lock lock(shelf.mutex);
  // The newest of the smallest class: a cache may hold it, and the others can age.
  if (const auto fit = shelf.idle.lower_bound(key); fit != shelf.idle.end() && fit->first <= most) {
    entry = shelf.idle.extract(std::prev(shelf.idle.upper_bound(fit->first)));
    shelf.idle_bytes -= entry.mapped().buffer.capacity();
  }
  lock.unlock();
  if (!entry) entry = allocate(shelf, key, make);
  const Buffer* buffer = &entry.mapped().buffer;
  return {buffer, [pool = shared_from_this(), &shelf, entry = std::move(entry),
                   token = std::move(token)](const Buffer* own) mutable {
            const std::lock_guard lock(shelf.mutex);
            shelf.idle_bytes += own->capacity();
            entry.mapped().period = pool->period_;
            entry.mapped().number = ++shelf.returns;
            shelf.idle.insert(std::move(entry));
          }};
}

// Once much is idle, and more than is in use, a new buffer takes the place of the oldest.
auto MemoryPool::allocate(Shelf& shelf, uint64_t key, const std::function<Buffer()>& make)
    -> IdleByKey::node_type {
  constexpr size_t kMostIdleBytes = size_t{512} << 20;
  constexpr size_t kMostIdleForeign = 256;  // frames of ever new sizes would pile up faster than they age
  const Context::Scope scope(context_);
  IdleByKey fresh;
  try {
    fresh.emplace(key, Idle{make()});
  } catch (const CudaError&) {
    free_idle();
    fresh.emplace(key, Idle{make()});
  }
  const Buffer& buffer = fresh.begin()->second.buffer;
  std::unique_lock lock(shelf.mutex);
  const bool hoards = shelf.idle_bytes > std::max(kMostIdleBytes, shelf.all_bytes - shelf.idle_bytes) ||
                      (buffer.memory() == Memory::Foreign && shelf.idle.size() > kMostIdleForeign);
  shelf.all_bytes += buffer.capacity();
  lock.unlock();
  for (size_t freed = 0, last = 1; hoards && freed < buffer.capacity() && last > 0; freed += last)
    last = free_one(shelf, [](const Idle& idle) { return ~idle.number; });
  return fresh.extract(fresh.begin());
}

// Frees the idle buffer with the highest rank above 0, and returns its size.
size_t MemoryPool::free_one(Shelf& shelf, const std::function<uint64_t(const Idle&)>& rank) {
  const Context::Scope scope(context_);
  IdleByKey::node_type freed_after_unlocking;
  const std::lock_guard lock(shelf.mutex);
  const auto chosen =
      std::ranges::max_element(shelf.idle, {}, [&](auto& entry) { return rank(entry.second); });
  if (chosen == shelf.idle.end() || rank(chosen->second) == 0) return 0;
  const size_t size = chosen->second.buffer.capacity();
  shelf.idle_bytes -= size;
  shelf.all_bytes -= size;
  freed_after_unlocking = shelf.idle.extract(chosen);
  return size;
}

void MemoryPool::free_idle() {
  for (Shelf& shelf : shelves_) {
    while (free_one(shelf, [](const Idle&) { return 1; }) > 0) continue;
  }
}

bool MemoryPool::free_one_unused() {
  const auto rank = std::bind_front(&MemoryPool::unused_bytes, this);
  return std::ranges::any_of(shelves_, [&](Shelf& shelf) { return free_one(shelf, rank) > 0; });
}

size_t MemoryPool::age() {
  ++period_;
  size_t bytes = 0;
  for (Shelf& shelf : shelves_) {
    const std::lock_guard lock(shelf.mutex);
    for (const auto& [key, idle] : shelf.idle) bytes += unused_bytes(idle);
  }
  return bytes;
}

}  // namespace cudaimage
