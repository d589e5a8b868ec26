#include "engine/runtime/quarantine.hpp"

namespace cudaimage {

void Quarantine::add(PooledBuffer buffer) {
  const std::lock_guard lock(mutex_);
  ++unchecked_;
  unchecked_bytes_ += buffer->capacity();
  held_.emplace_back(std::move(buffer), default_stream_);
  has_grown_ = true;
}

void Quarantine::release(bool leftovers) {
  constexpr size_t kMostChecked = 24;
  std::unique_lock lock(mutex_);
  if (leftovers && std::exchange(has_grown_, false)) return;
  const size_t megabytes = unchecked_bytes_ >> 20;
  const bool are_many = readers_ == AnyStream ? unchecked_ >= 64 || (unchecked_ >= 2 && megabytes >= 192)
                                              : unchecked_ >= 8 || megabytes >= 4;
  if (are_many || leftovers) unchecked_ = unchecked_bytes_ = 0;
  if (held_.size() == unchecked_) return;
  const Context::Scope scope(context_);
  if (readers_ == AnyStream) {
    const auto released_after_the_wait = std::exchange(held_, {});
    lock.unlock();
    // cudaDeviceSynchronize and cuCtxRecordEvent would end every stream capture of the context. cudaFree
    // waits for the same work, and leaves them alone.
    const Buffer freed_at_once(Memory::Device, 1);
    return;
  }
  if (unchecked_ == 0) held_.back().second.record();
  while (held_.size() > unchecked_ && held_.front().second.reached()) held_.pop_front();
  if (held_.size() - unchecked_ < kMostChecked || leftovers) return;
  const Fence oldest = held_.front().second;
  lock.unlock();
  oldest.wait(Waiting::Thrifty);
}

}  // namespace cudaimage
