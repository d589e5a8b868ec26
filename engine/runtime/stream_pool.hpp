#pragma once

#include "engine/runtime/scheduler.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage {

class SharedDevice;
using DevicePtr = std::shared_ptr<SharedDevice>;

// A device's streams, each with its workspace, for a StreamLease to take. Any thread may use it.
class StreamPool {
 public:
  explicit StreamPool(Scheduler& scheduler) : scheduler_(scheduler) {}

  size_t in_use() const { return in_use_; }
  bool has_one_to_spare();  // whether a lease would get one at once, and keep no other from it
  bool work_ends_within(std::chrono::milliseconds time);

  // Starts a new period, and destroys those that have lain idle through the last. False if none is left.
  bool age();

 private:
  friend class StreamLease;

  struct Slot : Workspace {
    using Workspace::Workspace;
    uint64_t used_in = 0, tidied_in = 0;  // periods
  };
  using Slots = std::list<Slot>;

  bool must_wait() { return idle_.empty() && scheduler_.time_until_new_stream(in_use_).count() > 0; }

  Scheduler& scheduler_;
  std::mutex mutex_;
  std::condition_variable returned_;
  Slots lent_, idle_;               // the idle one that was used last comes first
  std::atomic<size_t> in_use_ = 0;  // every frame asks, and need not lock
  size_t waiting_ = 0;
  std::atomic<uint64_t> period_ = 0;
};

// The sole use of one of a device's workspaces. A frame's stream passes from element to element with it, so
// that their work follows in one stream, with no event between. It goes back once that work is done.
class StreamLease {
 public:
  explicit StreamLease(DevicePtr device);
  StreamLease(StreamLease&& other) noexcept = default;
  ~StreamLease();

  const DevicePtr& device() const { return device_; }

  // Work is queued with the context current.
  Workspace& workspace() {
    end_.reset();
    is_busy_ = true;
    return *slot_;
  }
  Stream& stream() { return workspace().stream(); }

  // For a caller that only reads results, or that itself waits for what it queues.
  Workspace& idle_workspace() { return *slot_; }

  const Fence& end() { return end_ ? *end_ : end_.emplace(slot_->stream().fence()); }  // of the work so far
  void wait(Waiting waiting) {
    if (is_busy_) slot_->stream().wait(end(), waiting);
    is_busy_ = false;
  }

 private:
  DevicePtr device_;
  StreamPool::Slots::iterator slot_;
  std::optional<Fence> end_ = Fence();
  bool is_busy_ = false;
};

// Work that has been left on a stream, for the next element to add to. Any thread may use it.
class PendingWork {
 public:
  explicit PendingWork(StreamLease lease) : end_(lease.end()), lease_(std::move(lease)) {}

  const Fence& end() const { return end_; }

  // Only the first caller gets the stream.
  std::optional<StreamLease> claim() {
    return is_claimed_.exchange(true) ? std::nullopt : std::optional(std::move(lease_));
  }

 private:
  Fence end_;
  StreamLease lease_;
  std::atomic<bool> is_claimed_ = false;
};

}  // namespace cudaimage
