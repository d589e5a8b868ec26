#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "kernels/runtime/workspace.hpp"
#include "plugin/runtime/context.hpp"
#include "plugin/runtime/cuda_frames.hpp"
#include "plugin/runtime/turnstile.hpp"

namespace cudaimage::plugin {

// What all elements in one context share, whatever their pipeline: memory and workspaces. So a stopping
// pipeline frees nothing, which would stall the others. A thread gives back what has lain unused for some
// seconds. Any thread may use it.
class Device {
 public:
  static std::shared_ptr<Device> of(const Context& context);

  explicit Device(const Context& context);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  const Context& context() const { return context_; }
  bool on_gpu() const { return context_.backend() == Backend::Cuda; }

  // Whoever keeps a block keeps the device too. Needs the context, but for pageable memory.
  PooledBuffer take(Memory memory, size_t size) { return pool_->take(memory, size); }
  // Pinned, or null if many such blocks are out: a crowd that allocated its backlog would only add to it.
  PooledBuffer take_for_waiting_file(size_t size);

  CudaFrames& cuda_frames() { return *cuda_frames_; }
  Turnstile& turnstile() { return turnstile_; }

  // Whether a frame would get a stream at once, and keep no other from it.
  bool has_lane_to_spare();

 private:
  friend class StreamLease;

  struct Slot {
    Slot(Backend backend, std::shared_ptr<MemoryPool> pool) : workspace(backend, std::move(pool)) {}

    Workspace workspace;
    uint64_t used_in = 0, tidied_in = 0;  // periods
  };
  using Slots = std::list<Slot>;

  std::chrono::steady_clock::time_point next_slot_due() const;
  Slots::iterator lend_slot();
  void take_back(Slots::iterator slot);
  void scrap(Slots::iterator slot);  // whose stream has failed

  void keep_house();
  void give_back_unused();
  bool in_use();
  bool work_is_brief();

  Context context_;
  std::shared_ptr<MemoryPool> pool_ = std::make_shared<MemoryPool>();
  std::shared_ptr<CudaFrames> cuda_frames_;
  std::shared_ptr<const int> file_token_ = std::make_shared<int>();  // each waiting file holds it
  Turnstile turnstile_;
  std::mutex mutex_;
  Slots lent_, idle_;  // the idle one that was used last comes first
  size_t waiting_for_slots_ = 0;
  uint64_t period_ = 0;
  bool closing_ = false;
  std::condition_variable closed_, slot_returned_;
  std::chrono::steady_clock::time_point slot_made_at_;
  std::thread housekeeper_;
};

using DevicePtr = std::shared_ptr<Device>;

}  // namespace cudaimage::plugin
