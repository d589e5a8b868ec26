#pragma once

#include "kernels/core/workspace.hpp"
#include "plugin/common/device.hpp"
#include "plugin/common/stats.hpp"

namespace cudaimage::plugin {

// Where one frame at a time is worked on. A filter has one lane, a codec one for each frame in flight.
// Use it inside a Device::Scope.
struct Lane {
  Lane(const Device& where, std::shared_ptr<Stats> counters)
      : device(where),
        stats(std::move(counters)),
        workspace(where.backend()),
        polled(where.backend(), Event::HostWait::Spin),
        done(where.backend(), Event::HostWait::Sleep) {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  Stream& stream() { return workspace.stream(); }

  // Sleeps until the stream has done its work.
  void wait();

  Device device;
  std::shared_ptr<Stats> stats;
  Workspace workspace;
  Event polled, done;
  bool source_idles = false;  // a little delay costs this frame's source nothing
};

}  // namespace cudaimage::plugin
