#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/core/image.hpp"
#include "kernels/runtime/arena.hpp"
#include "kernels/runtime/fence.hpp"

namespace cudaimage {

struct DeviceLimits {
  int multiprocessors = 0;
  size_t max_shared_bytes = 0;  // for one block; 64 KiB on Turing
};

bool is_pageable(const void* address);  // needs a CUDA context

struct KernelLaunch;

// An ordered queue of work in the pool's CUDA context, or else the current one. On the CPU backend, work is
// done before the call that asks for it returns.
class Stream {
 public:
  explicit Stream(Backend backend, std::shared_ptr<MemoryPool> pool = std::make_shared<MemoryPool>());
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  bool on_gpu() const { return handle_ != nullptr; }
  cudaStream_t handle() const;  // for work that follows all that was asked for so far
  const DeviceLimits& limits() const { return limits_; }
  MemoryPool& pool() const { return *pool_; }
  Memory image_memory() const { return on_gpu() ? Memory::Device : Memory::Pageable; }

  void launch(const KernelLaunch& launch);

  // Launches now wait on the host, to start together: at submit_deferred(), before any other kind of work, or
  // when a fence is asked about. That ends the deferring. If one of them fails, the stream is of no more use.
  void defer_launches();
  void begin_chain();  // the same, for launches that do not depend on those deferred so far
  void submit_deferred() const;

  // In a Batch, scratch memory comes from an arena, and fills and copies of rows are kernels.
  bool is_in_batch() const { return arena_.has_value(); }
  Slice take_scratch(Memory memory, size_t size, Purpose purpose);
  // In a batch, the chain's next device scratch may lie over this, which its later kernels do not read.
  void offer_scratch(Slice spent) {
    if (arena_) arena_->spent = std::move(spent);
  }

  // Either side may be on the host or on a device. In a batch, rows and pictures are not in pageable memory.
  void copy(void* to, const void* from, size_t size);
  void copy(const Plane& to, const Plane& from, size_t row_bytes, int rows);
  void copy(const ImageView& to, const ImageView& from);
  // From pinned memory into scratch that nothing has used yet. It may go before launches that are deferred.
  void upload(const Slice& to, const Slice& from);
  void fill(void* to, uint8_t value, size_t size);

  using Held = std::shared_ptr<const void>;
  // Keeps something alive until the host has waited for the work that is queued by then.
  void hold(Held used) {
    if (on_gpu() && !holds(used)) held_.push_back(std::move(used));
  }
  bool holds(const Held& used) const { return std::find(held_.rbegin(), held_.rend(), used) != held_.rend(); }

  // Any thread may take a fence.
  Fence fence() const;
  // Later work starts after `fence`. The host does not wait.
  void follow(const Fence& fence);

  // The host waits for all the work, and the stream lets go of what it holds. `end` is its last fence.
  void wait(const Fence& end, Waiting waiting);
  void synchronize();      // the same, spinning in the driver
  void finish() noexcept;  // the same, for destructors

 private:
  friend class Batch;

  void allow_shared_bytes(const void* kernel, size_t bytes);

  cudaStream_t handle_ = nullptr;
  DeviceLimits limits_;
  std::shared_ptr<MemoryPool> pool_;
  std::shared_ptr<Timeline> timeline_;
  std::vector<Held> held_;
  std::vector<const void*> unlimited_kernels_;
  std::optional<Arena> arena_;
};

}  // namespace cudaimage
