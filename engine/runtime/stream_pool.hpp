#pragma once

#include "engine/runtime/scheduler.hpp"
#include "kernels/runtime/workspace.hpp"

namespace cudaimage {

// A device's streams, each with its workspace. Any thread may use it.
class StreamPool {
 public:
  struct Slot {
    Slot(Backend backend, std::shared_ptr<MemoryPool> pool) : workspace(backend, std::move(pool)) {}

    Workspace workspace;
    uint64_t used_in = 0, tidied_in = 0;  // periods
  };
  using Slots = std::list<Slot>;
  struct Usage {
    size_t lent, idle, awaited;
  };

  StreamPool(const Context& context, std::shared_ptr<MemoryPool> memory, Scheduler& scheduler)
      : context_(context), memory_(std::move(memory)), scheduler_(scheduler) {}
  StreamPool(const StreamPool&) = delete;
  StreamPool& operator=(const StreamPool&) = delete;
  ~StreamPool();

  Slots::iterator lend();
  void take_back(Slots::iterator slot, bool has_failed);

  Usage usage();
  bool work_ends_within(std::chrono::milliseconds time);

  // Starts a new period, and destroys those that have lain idle through the last. Needs the context.
  void age();

 private:
  const Context& context_;
  std::shared_ptr<MemoryPool> memory_;
  Scheduler& scheduler_;
  std::mutex mutex_;
  std::condition_variable returned_;
  Slots lent_, idle_;  // the idle one that was used last comes first
  size_t waiting_ = 0;
  uint64_t period_ = 0;
};

}  // namespace cudaimage
