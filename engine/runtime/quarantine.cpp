#include "engine/runtime/quarantine.hpp"

#include <utility>

namespace cudaimage {

Quarantine::~Quarantine() {
  const Context::Scope scope(context_);
  default_stream_->close();
}

void Quarantine::add(PooledBuffer buffer, Readers readers) {
  const std::lock_guard lock(mutex_);
  Pile& pile = open_[static_cast<size_t>(readers)];
  pile.bytes += buffer->capacity();
  pile.buffers.push_back(std::move(buffer));
  has_grown_ = true;
}

void Quarantine::release(Readers readers) { release(readers, false); }

void Quarantine::release_leftovers() {
  if (const std::lock_guard lock(mutex_); std::exchange(has_grown_, false)) return;
  for (const Readers readers : {Readers::DefaultStream, Readers::AnyStream}) release(readers, true);
}

void Quarantine::release(Readers readers, bool however_few) {
  constexpr size_t kMegabyte = size_t{1} << 20, kMostFenced = 24;
  std::unique_lock lock(mutex_);
  Pile& pile = open_[static_cast<size_t>(readers)];
  const size_t count = pile.buffers.size();
  if (readers == Readers::AnyStream) {
    if (!(count >= 64 || (count >= 2 && pile.bytes >= 192 * kMegabyte) || (count > 0 && however_few))) return;
    const Pile released_after_the_wait = std::exchange(pile, {});
    lock.unlock();
    // cudaDeviceSynchronize and cuCtxRecordEvent would end every stream capture of the context. cudaFree
    // waits for the same work, and leaves them alone.
    const Context::Scope scope(context_);
    const Buffer freed_at_once(Memory::Device, 1);
    return;
  }
  if (count == 0 && fenced_.empty()) return;
  const Context::Scope scope(context_);
  if (count >= 8 || pile.bytes >= 4 * kMegabyte || (count > 0 && however_few)) {
    pile.read = Fence(default_stream_, default_stream_->next_number());
    pile.read.record();
    fenced_.push_back(std::exchange(pile, {}));
  }
  while (!fenced_.empty() && fenced_.front().read.reached()) fenced_.pop_front();
  size_t waiting = 0;
  for (const Pile& fenced : fenced_) waiting += fenced.buffers.size();
  if (waiting < kMostFenced || however_few) return;
  const Fence oldest = fenced_.front().read;
  lock.unlock();
  oldest.wait(Waiting::Thrifty);
}

}  // namespace cudaimage
