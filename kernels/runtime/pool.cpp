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

Block MemoryPool::take(Memory memory, size_t size) {
  struct Loan {
    Loan(std::shared_ptr<MemoryPool> lender, Buffer lent)
        : pool(std::move(lender)), buffer(std::move(lent)) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { pool->put_back(std::move(buffer)); }

    std::shared_ptr<MemoryPool> pool;
    Buffer buffer;
  };
  const auto loan = std::make_shared<Loan>(shared_from_this(), find_or_allocate(memory, size_class(size)));
  return {loan, &loan->buffer};
}

Buffer MemoryPool::find_or_allocate(Memory memory, size_t size) {
  Shelf& own = shelf(memory);
  std::unique_lock lock(mutex_);
  if (auto fit = own.idle.lower_bound(size); fit != own.idle.end() && fit->first <= 2 * size) {
    // The newest of its class: a cache may hold it, and the others can age.
    Buffer buffer = std::move(own.idle.extract(std::prev(own.idle.upper_bound(fit->first))).mapped().buffer);
    own.idle_bytes -= buffer.capacity();
    own.lent_bytes += buffer.capacity();
    return buffer;
  }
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
  std::vector<decltype(own.idle)::iterator> by_age;
  for (auto entry = own.idle.begin(); entry != own.idle.end(); ++entry) by_age.push_back(entry);
  std::ranges::sort(by_age, {}, [](const auto& entry) { return entry->second.number; });
  const size_t before = own.idle_bytes;
  for (auto oldest = by_age.begin(); oldest != by_age.end() && before - own.idle_bytes < bytes; ++oldest) {
    own.idle_bytes -= (*oldest)->first;
    freed_after_unlocking.push_back(std::move(own.idle.extract(*oldest).mapped().buffer));
  }
}

void MemoryPool::put_back(Buffer buffer) {
  const size_t capacity = buffer.capacity();
  Shelf& own = shelf(buffer.memory());
  const std::lock_guard lock(mutex_);
  own.lent_bytes -= capacity;
  own.idle_bytes += capacity;
  own.idle.emplace(capacity, Idle{std::move(buffer), period_, ++returns_});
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
