#include "kernels/runtime/pool.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/core/error.hpp"
#include "kernels/core/math.hpp"

namespace cudaimage {
namespace {

// Once more is idle than this, and than is in use, a new block takes the place of old ones.
constexpr size_t kMostIdleBytes = size_t{512} << 20;

// Coarse classes suit pictures that differ a little; fine ones waste less where it counts.
size_t size_class(size_t size) {
  constexpr size_t kSmallest = 4096, kLarge = size_t{2} << 20;
  if (size <= kSmallest) return kSmallest;
  return round_up(size, std::bit_floor(size) / (size < kLarge ? 4 : 32));
}

}  // namespace

PooledBuffer MemoryPool::take(Memory memory, size_t size, std::shared_ptr<const void> token) {
  if (PooledBuffer block = take_idle(memory, size, token)) return block;
  Buffer buffer = allocate(memory, size_class(size));
  const size_t capacity = buffer.capacity();
  BySize fresh;
  return lend(fresh.extract(fresh.emplace(capacity, Idle{std::move(buffer), 0, 0})), std::move(token));
}

PooledBuffer MemoryPool::take_idle(Memory memory, size_t size, std::shared_ptr<const void> token) {
  const size_t least = size_class(size);
  Shelf& own = shelf(memory);
  std::unique_lock lock(mutex_);
  const auto fit = own.idle.lower_bound(least);
  if (fit == own.idle.end() || fit->first > 2 * least) return nullptr;
  // The newest of its class: a cache may hold it, and the others can age.
  BySize::node_type entry = own.idle.extract(std::prev(own.idle.upper_bound(fit->first)));
  own.idle_bytes -= entry.key();
  own.lent_bytes += entry.key();
  lock.unlock();
  return lend(std::move(entry), std::move(token));
}

PooledBuffer MemoryPool::lend(BySize::node_type entry, std::shared_ptr<const void> token) {
  struct Loan {
    Loan(std::shared_ptr<MemoryPool> lender, BySize::node_type lent, std::shared_ptr<const void> held)
        : pool(std::move(lender)), entry(std::move(lent)), token(std::move(held)) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { pool->put_back(std::move(entry)); }

    std::shared_ptr<MemoryPool> pool;
    BySize::node_type entry;
    std::shared_ptr<const void> token;
  };
  const auto loan = std::make_shared<Loan>(shared_from_this(), std::move(entry), std::move(token));
  return {loan, &loan->entry.mapped().buffer};
}

Buffer MemoryPool::allocate(Memory memory, size_t size) {
  Shelf& own = shelf(memory);
  std::unique_lock lock(mutex_);
  const bool hoards = own.idle_bytes > std::max(kMostIdleBytes, own.lent_bytes);
  lock.unlock();
  if (hoards) free_oldest(memory, size);
  Buffer buffer(memory);
  try {
    buffer = Buffer(memory, size);
  } catch (const CudaError&) {
    free_oldest(memory, SIZE_MAX);
    buffer = Buffer(memory, size);
  }
  lock.lock();
  own.lent_bytes += buffer.capacity();
  return buffer;
}

void MemoryPool::free_oldest(Memory memory, size_t bytes) {
  std::vector<Buffer> freed_after_unlocking;
  const std::lock_guard lock(mutex_);
  Shelf& own = shelf(memory);
  std::vector<BySize::iterator> by_age;
  for (auto entry = own.idle.begin(); entry != own.idle.end(); ++entry) by_age.push_back(entry);
  std::ranges::sort(by_age, {}, [](const auto& entry) { return entry->second.number; });
  const size_t before = own.idle_bytes;
  for (auto oldest = by_age.begin(); oldest != by_age.end() && before - own.idle_bytes < bytes; ++oldest) {
    own.idle_bytes -= (*oldest)->first;
    freed_after_unlocking.push_back(std::move(own.idle.extract(*oldest).mapped().buffer));
  }
}

void MemoryPool::put_back(BySize::node_type entry) {
  Idle& idle = entry.mapped();
  Shelf& own = shelf(idle.buffer.memory());
  const std::lock_guard lock(mutex_);
  own.lent_bytes -= entry.key();
  own.idle_bytes += entry.key();
  idle.period = period_;
  idle.number = ++returns_;
  own.idle.insert(std::move(entry));
}

void MemoryPool::age() {
  const std::lock_guard lock(mutex_);
  ++period_;
}

size_t MemoryPool::unused_bytes() {
  const std::lock_guard lock(mutex_);
  size_t bytes = 0;
  for (const Shelf& own : shelves_) {
    for (const auto& [size, idle] : own.idle) bytes += is_unused(idle) ? size : 0;
  }
  return bytes;
}

bool MemoryPool::free_one_unused() {
  Buffer freed_after_unlocking(Memory::Pageable);
  const std::lock_guard lock(mutex_);
  for (Shelf& own : shelves_) {
    const auto largest = std::find_if(own.idle.rbegin(), own.idle.rend(),
                                      [this](const auto& entry) { return is_unused(entry.second); });
    if (largest == own.idle.rend()) continue;
    own.idle_bytes -= largest->first;
    freed_after_unlocking = std::move(own.idle.extract(std::prev(largest.base())).mapped().buffer);
    return true;
  }
  return false;
}

}  // namespace cudaimage
