#include "kernels/runtime/pool.hpp"

#include <algorithm>
#include <bit>

#include "kernels/core/error.hpp"
#include "kernels/core/math.hpp"

namespace cudaimage {

// Coarse classes of size suit pictures that differ a little; fine ones waste less where it counts.
PooledBuffer MemoryPool::take(Memory memory, size_t size, std::shared_ptr<const void> token) {
  constexpr size_t kSmallest = 4096, kLarge = size_t{2} << 20;
  size = size <= kSmallest ? kSmallest : round_up(size, std::bit_floor(size) / (size < kLarge ? 4 : 32));
  return lend(
      {memory, size}, 2 * size, [&] { return Buffer(memory, size); }, std::move(token));
}

// A buffer keeps its entry while it is lent, so that its return allocates nothing.
PooledBuffer MemoryPool::lend(Key key, uint64_t most, const std::function<Buffer()>& make,
                              std::shared_ptr<const void> token) {
  Shelf::node_type entry;
  std::unique_lock lock(mutex_);
  // The newest of the smallest class: a cache may hold it, and the others can age.
  if (const auto fit = idle_.lower_bound(key); fit != idle_.end() && fit->first <= Key{key.first, most})
    entry = extract(std::prev(idle_.upper_bound(fit->first)));
  lock.unlock();
  if (!entry) entry = allocate(key, make);
  const Buffer* buffer = &entry.mapped().buffer;
  return {buffer, [pool = shared_from_this(), entry = std::move(entry),
                   token = std::move(token)](const Buffer* own) mutable {
            const std::lock_guard lock(pool->mutex_);
            pool->totals(own->memory()).idle_bytes += own->capacity();
            entry.mapped().period = pool->period_;
            entry.mapped().number = ++pool->returns_;
            pool->idle_.insert(std::move(entry));
          }};
}

MemoryPool::Shelf::node_type MemoryPool::extract(Shelf::const_iterator entry) {
  totals(entry->first.first).idle_bytes -= entry->second.buffer.capacity();
  return idle_.extract(entry);
}

// Once much is idle, and more than is in use, a new buffer takes the place of the oldest.
MemoryPool::Shelf::node_type MemoryPool::allocate(Key key, const std::function<Buffer()>& make) {
  constexpr size_t kMostIdleBytes = size_t{512} << 20;
  constexpr int kMostIdleForeign = 256;  // frames of ever new sizes would pile up faster than they age
  const Context::Scope scope(context_);
  Shelf fresh;
  try {
    fresh.emplace(key, Idle{make(), 0, 0});
  } catch (const CudaError&) {
    free_idle();
    fresh.emplace(key, Idle{make(), 0, 0});
  }
  const size_t size = fresh.begin()->second.buffer.capacity();
  std::unique_lock lock(mutex_);
  auto& [idle_bytes, all_bytes] = totals(key.first);
  const bool hoards = idle_bytes > std::max(kMostIdleBytes, all_bytes - idle_bytes) ||
                      (key.first == Memory::Foreign && std::distance(idle_.lower_bound({Memory::Foreign, 0}),
                                                                     idle_.end()) > kMostIdleForeign);
  all_bytes += size;
  lock.unlock();
  const auto age = [&](const Idle& idle) { return idle.buffer.memory() == key.first ? ~idle.number : 0; };
  for (size_t freed = 0, last = 1; hoards && freed < size && last > 0; freed += last) last = free_one(age);
  return fresh.extract(fresh.begin());
}

// Frees the idle buffer with the highest rank above 0, and returns its size.
size_t MemoryPool::free_one(const std::function<uint64_t(const Idle&)>& rank) {
  const Context::Scope scope(context_);
  Shelf::node_type freed_after_unlocking;
  const std::lock_guard lock(mutex_);
  const auto chosen =
      std::ranges::max_element(idle_, {}, [&](const auto& entry) { return rank(entry.second); });
  if (chosen == idle_.end() || rank(chosen->second) == 0) return 0;
  const size_t size = chosen->second.buffer.capacity();
  totals(chosen->first.first).all_bytes -= size;
  freed_after_unlocking = extract(chosen);
  return size;
}

void MemoryPool::free_idle() {
  while (free_one([](const Idle&) { return 1; }) > 0) {
  }
}

bool MemoryPool::free_one_unused() {
  return free_one([this](const Idle& idle) { return bytes_if_unused(idle); }) > 0;
}

size_t MemoryPool::age() {
  const std::lock_guard lock(mutex_);
  ++period_;
  size_t bytes = 0;
  for (const auto& [key, idle] : idle_) bytes += bytes_if_unused(idle);
  return bytes;
}

}  // namespace cudaimage
