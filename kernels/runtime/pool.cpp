#include "kernels/runtime/pool.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/core/error.hpp"
#include "kernels/core/math.hpp"

namespace cudaimage {
namespace {

// Once more is idle than this, and than is in use, a new buffer takes the place of old ones.
constexpr size_t kMostIdleBytes = size_t{512} << 20;

// Coarse classes suit pictures that differ a little; fine ones waste less where it counts.
size_t size_class(size_t size) {
  constexpr size_t kSmallest = 4096, kLarge = size_t{2} << 20;
  if (size <= kSmallest) return kSmallest;
  return round_up(size, std::bit_floor(size) / (size < kLarge ? 4 : 32));
}

}  // namespace

MemoryPool::ByKey::node_type MemoryPool::Shelf::extract(ByKey::const_iterator entry) {
  idle_bytes -= entry->second.buffer.capacity();
  return idle.extract(entry);
}

PooledBuffer MemoryPool::take(Memory memory, size_t size, std::shared_ptr<const void> token) {
  const size_t least = size_class(size);
  ByKey::node_type entry = take_idle(memory, least, 2 * least);
  if (!entry) entry = allocate(memory, least, [&] { return Buffer(memory, least); });
  return lend(std::move(entry), std::move(token));
}

PooledBuffer MemoryPool::take_foreign(uint64_t key, const std::function<Buffer()>& make) {
  ByKey::node_type entry = take_idle(Memory::Foreign, key, key);
  return lend(entry ? std::move(entry) : allocate(Memory::Foreign, key, make), {});
}

MemoryPool::ByKey::node_type MemoryPool::take_idle(Memory memory, uint64_t least_key, uint64_t most_key) {
  Shelf& own = shelf(memory);
  const std::lock_guard lock(mutex_);
  const auto fit = own.idle.lower_bound(least_key);
  if (fit == own.idle.end() || fit->first > most_key) return {};
  // The newest of its class: a cache may hold it, and the others can age.
  ByKey::node_type entry = own.extract(std::prev(own.idle.upper_bound(fit->first)));
  own.lent_bytes += entry.mapped().buffer.capacity();
  return entry;
}

PooledBuffer MemoryPool::lend(ByKey::node_type entry, std::shared_ptr<const void> token) {
  struct Loan {
    Loan(std::shared_ptr<MemoryPool> lender, ByKey::node_type lent, std::shared_ptr<const void> held)
        : pool(std::move(lender)), entry(std::move(lent)), token(std::move(held)) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { pool->put_back(std::move(entry)); }

    std::shared_ptr<MemoryPool> pool;
    ByKey::node_type entry;
    std::shared_ptr<const void> token;
  };
  const auto loan = std::make_shared<Loan>(shared_from_this(), std::move(entry), std::move(token));
  return {loan, &loan->entry.mapped().buffer};
}

MemoryPool::ByKey::node_type MemoryPool::allocate(Memory memory, uint64_t key,
                                                  const std::function<Buffer()>& make) {
  constexpr size_t kMostIdleForeign = 256;  // frames of ever new sizes would pile up faster than they age
  const Context::Scope scope(context_);
  ByKey fresh;
  try {
    fresh.emplace(key, Idle{make(), 0, 0});
  } catch (const CudaError&) {
    free_idle();
    fresh.emplace(key, Idle{make(), 0, 0});
  }
  const size_t size = fresh.begin()->second.buffer.capacity();
  Shelf& own = shelf(memory);
  std::unique_lock lock(mutex_);
  const bool hoards = own.idle_bytes > std::max(kMostIdleBytes, own.lent_bytes) ||
                      (memory == Memory::Foreign && own.idle.size() > kMostIdleForeign);
  own.lent_bytes += size;
  lock.unlock();
  if (hoards) free_oldest(memory, size);
  return fresh.extract(fresh.begin());
}

void MemoryPool::free_idle() {
  for (size_t index = 0; index < shelves_.size(); ++index) free_oldest(static_cast<Memory>(index), SIZE_MAX);
}

void MemoryPool::free_oldest(Memory memory, size_t bytes) {
  const Context::Scope scope(context_);
  std::vector<ByKey::node_type> freed_after_unlocking;
  const std::lock_guard lock(mutex_);
  Shelf& own = shelf(memory);
  std::vector<ByKey::iterator> by_age;
  for (auto entry = own.idle.begin(); entry != own.idle.end(); ++entry) by_age.push_back(entry);
  std::ranges::sort(by_age, {}, [](const auto& entry) { return entry->second.number; });
  const size_t before = own.idle_bytes;
  for (auto oldest = by_age.begin(); oldest != by_age.end() && before - own.idle_bytes < bytes; ++oldest) {
    freed_after_unlocking.push_back(own.extract(*oldest));
  }
}

void MemoryPool::put_back(ByKey::node_type entry) {
  Idle& idle = entry.mapped();
  Shelf& own = shelf(idle.buffer.memory());
  const std::lock_guard lock(mutex_);
  own.lent_bytes -= idle.buffer.capacity();
  own.idle_bytes += idle.buffer.capacity();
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
    for (const auto& [key, idle] : own.idle) bytes += is_unused(idle) ? idle.buffer.capacity() : 0;
  }
  return bytes;
}

bool MemoryPool::free_one_unused() {
  const Context::Scope scope(context_);
  ByKey::node_type freed_after_unlocking;
  const std::lock_guard lock(mutex_);
  for (Shelf& own : shelves_) {
    const auto largest = std::find_if(own.idle.rbegin(), own.idle.rend(),
                                      [this](const auto& entry) { return is_unused(entry.second); });
    if (largest == own.idle.rend()) continue;
    freed_after_unlocking = own.extract(std::prev(largest.base()));
    return true;
  }
  return false;
}

}  // namespace cudaimage
