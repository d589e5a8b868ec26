#include "engine/runtime/stream_lease.hpp"

#include <utility>

namespace cudaimage {

StreamLease::~StreamLease() {
  if (!device_) return;
  bool has_failed = false;
  try {
    wait(Waiting::Thrifty);
  } catch (const std::exception&) {
    has_failed = true;  // whoever needs that work reports it
  }
  device_->streams().take_back(slot_, has_failed);
}

const Fence& StreamLease::end() {
  if (!end_) end_ = slot_->workspace.stream().fence();
  return *end_;
}

bool StreamLease::done() {
  if (!busy_ || end().known_reached()) return true;
  const Context::Scope scope(device_->context());
  return end().reached();
}

void StreamLease::wait(Waiting waiting) {
  if (!busy_) return;
  std::optional<Context::Scope> scope;
  if (!end().known_reached()) scope.emplace(device_->context());
  slot_->workspace.stream().wait(end(), waiting);
  busy_ = false;
}

std::optional<StreamLease> PendingWork::claim() {
  const std::lock_guard lock(mutex_);
  std::optional<StreamLease> claimed = std::move(lease_);
  lease_.reset();
  return claimed;
}

void PendingWork::wait(Waiting waiting) {
  if (!end_.known_reached()) {
    const Context::Scope scope(device_->context());
    end_.wait(waiting);
  }
  claim();
}

}  // namespace cudaimage
