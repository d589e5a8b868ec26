#pragma once

#include <optional>

#include "plugin/runtime/device.hpp"

namespace cudaimage::plugin {

// The sole use of one of a device's workspaces. A frame's lane passes from element to element with it, so
// that their work follows in one stream, with no event between. It goes back once that work is done.
class Lane {
 public:
  explicit Lane(DevicePtr device) : device_(std::move(device)), slot_(device_->lend_slot()) {}
  Lane(Lane&& other) noexcept = default;
  Lane& operator=(Lane&&) = delete;
  ~Lane();

  const DevicePtr& device() const { return device_; }

  // Work is queued with the context current.
  Workspace& workspace() {
    end_.reset();
    busy_ = true;
    return slot_->workspace;
  }
  Stream& stream() { return workspace().stream(); }

  // For what the work has left there, after a wait.
  Workspace& results() { return slot_->workspace; }

  // After the work that has been queued so far.
  const Mark& end();
  // Both make the context current themselves.
  bool done();
  void wait(Waiting waiting);

 private:
  DevicePtr device_;
  Device::Slots::iterator slot_;
  std::optional<Mark> end_;
  bool busy_ = false;
};

// Work that has been left on a lane, for the next element to add to. Any thread may use it.
class PendingWork {
 public:
  explicit PendingWork(Lane lane) : device_(lane.device()), end_(lane.end()), lane_(std::move(lane)) {}

  const Mark& end() const { return end_; }

  // Only the first caller gets the lane.
  std::optional<Lane> claim();

  // Also sends the lane back, if nobody has claimed it.
  void wait(Waiting waiting);

 private:
  DevicePtr device_;
  Mark end_;
  std::mutex mutex_;
  std::optional<Lane> lane_;
};

}  // namespace cudaimage::plugin
