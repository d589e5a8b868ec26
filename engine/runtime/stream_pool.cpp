#include "engine/runtime/stream_pool.hpp"

#include <algorithm>
#include <thread>

namespace cudaimage {

StreamPool::~StreamPool() {
  const Context::Scope scope(context_);
  idle_.clear();
}

StreamPool::Slots::iterator StreamPool::lend() {
  std::unique_lock lock(mutex_);
  ++waiting_;
  while (idle_.empty() && context_.handle()) {
    const auto time = scheduler_.time_until_new_stream(lent_.size());
    if (time.count() <= 0) break;
    returned_.wait_for(lock, time);
  }
  --waiting_;
  if (idle_.empty()) {
    scheduler_.note_new_stream();
    lock.unlock();
    const Context::Scope scope(context_);
    Slots fresh;
    fresh.emplace_back(context_.backend(), memory_);
    lock.lock();
    idle_.splice(idle_.begin(), fresh);
  }
  lent_.splice(lent_.begin(), idle_, idle_.begin());
  return lent_.begin();
}

// A workspace that is in steady use would else keep the memory of an element that has long gone.
void StreamPool::take_back(Slots::iterator slot, bool has_failed) {
  std::unique_lock lock(mutex_);
  slot->used_in = period_;
  if (has_failed || slot->tidied_in + 1 < period_) {
    slot->tidied_in = period_;
    const Context::Scope scope(context_);
    Slots destroyed_after_unlocking;
    if (has_failed) destroyed_after_unlocking.splice(destroyed_after_unlocking.end(), lent_, slot);
    lock.unlock();
    if (has_failed) return;
    slot->workspace.drop_unused();
    lock.lock();
  }
  idle_.splice(idle_.begin(), lent_, slot);
  returned_.notify_one();
}

StreamPool::Usage StreamPool::usage() {
  const std::lock_guard lock(mutex_);
  return {lent_.size(), idle_.size(), waiting_};
}

bool StreamPool::work_ends_within(std::chrono::milliseconds time) {
  std::vector<Fence> ends;
  std::unique_lock lock(mutex_);
  for (Slot& slot : lent_) ends.push_back(slot.workspace.stream().fence());
  lock.unlock();
  if (std::ranges::count_if(ends, &Fence::reached) < std::ssize(ends)) std::this_thread::sleep_for(time);
  return std::ranges::all_of(ends, &Fence::reached);
}

void StreamPool::age() {
  Slots destroyed_after_unlocking;
  const std::lock_guard lock(mutex_);
  ++period_;
  const auto first =
      std::ranges::find_if(idle_, [this](const Slot& slot) { return slot.used_in + 1 < period_; });
  destroyed_after_unlocking.splice(destroyed_after_unlocking.end(), idle_, first, idle_.end());
}

}  // namespace cudaimage
