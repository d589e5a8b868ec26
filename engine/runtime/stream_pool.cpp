#include "engine/runtime/stream_pool.hpp"

#include "engine/runtime/shared_device.hpp"

namespace cudaimage {

bool StreamPool::has_one_to_spare() {
  const std::lock_guard lock(mutex_);
  return waiting_ == 0 && !must_wait();
}

bool StreamPool::work_ends_within(std::chrono::milliseconds time) {
  std::vector<Fence> ends;
  std::unique_lock lock(mutex_);
  for (Slot& slot : lent_) ends.push_back(slot.stream().fence());
  lock.unlock();
  if (std::ranges::count_if(ends, &Fence::reached) < std::ssize(ends)) std::this_thread::sleep_for(time);
  return std::ranges::all_of(ends, &Fence::reached);
}

bool StreamPool::age() {
  Slots destroyed_after_unlocking;
  const std::lock_guard lock(mutex_);
  ++period_;
  const auto first = std::ranges::find_if(idle_, [this](Slot& slot) { return slot.used_in + 1 < period_; });
  destroyed_after_unlocking.splice(destroyed_after_unlocking.end(), idle_, first, idle_.end());
  return !lent_.empty() || !idle_.empty();
}

StreamLease::StreamLease(DevicePtr device) : device_(std::move(device)) {
  StreamPool& pool = device_->streams();
  std::unique_lock lock(pool.mutex_);
  ++pool.waiting_;
  while (device_->on_gpu() && pool.must_wait())
    pool.returned_.wait_for(lock, pool.scheduler_.time_until_new_stream(pool.in_use_));
  --pool.waiting_;
  if (pool.idle_.empty()) {
    pool.scheduler_.note_new_stream();
    lock.unlock();
    StreamPool::Slots fresh;
    fresh.emplace_back(device_->context().backend(), device_->pool().shared_from_this());
    lock.lock();
    pool.idle_.splice(pool.idle_.begin(), fresh);
  }
  slot_ = pool.idle_.begin();
  pool.lent_.splice(pool.lent_.begin(), pool.idle_, slot_);
  ++pool.in_use_;
}

StreamLease::~StreamLease() {
  if (!device_) return;
  StreamPool& pool = device_->streams();
  StreamPool::Slots failed, *destination = &pool.idle_;
  try {
    wait(Waiting::Thrifty);
    // A workspace that is in steady use would else keep the memory of an element that has long gone.
    if (slot_->tidied_in + 1 < pool.period_) {
      slot_->tidied_in = pool.period_;
      slot_->drop_unused();
    }
  } catch (const std::exception&) {  // whoever needs that work reports it
    destination = &failed;
  }
  const std::lock_guard lock(pool.mutex_);
  slot_->used_in = pool.period_;
  destination->splice(destination->begin(), pool.lent_, slot_);
  --pool.in_use_;
  pool.returned_.notify_one();
}

}  // namespace cudaimage
