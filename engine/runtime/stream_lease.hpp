#pragma once

#include <optional>

#include "engine/runtime/shared_device.hpp"

namespace cudaimage {

// The sole use of one of a device's workspaces. A frame's stream passes from element to element with it, so
// that their work follows in one stream, with no event between. It goes back once that work is done.
class StreamLease {
 public:
  explicit StreamLease(DevicePtr device) : device_(std::move(device)), slot_(device_->streams().lend()) {}
  StreamLease(StreamLease&& other) noexcept = default;
  StreamLease& operator=(StreamLease&&) = delete;
  ~StreamLease();

  const DevicePtr& device() const { return device_; }

  // Work is queued with the context current.
  Workspace& workspace() {
    end_.reset();
    busy_ = true;
    return slot_->workspace;
  }
  Stream& stream() { return workspace().stream(); }

  // For a caller that only reads results, or that itself waits for what it queues.
  Workspace& idle_workspace() { return slot_->workspace; }

  // After the work that has been queued so far.
  const Fence& end();
  // Both make the context current themselves.
  bool done();
  void wait(Waiting waiting);

 private:
  DevicePtr device_;
  StreamPool::Slots::iterator slot_;
  std::optional<Fence> end_;
  bool busy_ = false;
};

// Work that has been left on a stream, for the next element to add to. Any thread may use it.
class PendingWork {
 public:
  explicit PendingWork(StreamLease lease)
      : device_(lease.device()), end_(lease.end()), lease_(std::move(lease)) {}

  const Fence& end() const { return end_; }

  // Only the first caller gets the stream.
  std::optional<StreamLease> claim();

  // Also sends the stream back, if nobody has claimed it.
  void wait(Waiting waiting);

 private:
  DevicePtr device_;
  Fence end_;
  std::mutex mutex_;
  std::optional<StreamLease> lease_;
};

}  // namespace cudaimage
