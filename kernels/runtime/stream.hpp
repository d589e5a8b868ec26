#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "kernels/core/image.hpp"
#include "kernels/runtime/fence.hpp"
#include "kernels/runtime/pool.hpp"

namespace cudaimage {

enum class Backend { Cpu, Cuda };

struct DeviceLimits {
  int multiprocessors = 0;
  size_t max_shared_bytes = 0;  // for one block; 64 KiB on Turing
};

DeviceLimits current_device_limits();

struct KernelLaunch;

// An ordered queue of work in the current CUDA context. On the CPU backend, work is done before the call
// that asks for it returns.
class Stream {
 public:
  explicit Stream(Backend backend, std::shared_ptr<MemoryPool> pool = std::make_shared<MemoryPool>());
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  Backend backend() const { return handle_ ? Backend::Cuda : Backend::Cpu; }
  bool on_gpu() const { return handle_ != nullptr; }
  cudaStream_t handle() const;  // for work that follows all that was asked for so far
  const DeviceLimits& limits() const { return limits_; }

  MemoryPool& pool() const { return *pool_; }

  // Where this backend keeps pictures.
  Memory image_memory() const { return on_gpu() ? Memory::Device : Memory::Pageable; }

  void allow_shared_bytes(const void* kernel, size_t bytes);

  // Launches now wait on the host, to start together: at submit_gathered(), before any other kind of work, or
  // when a fence is asked about. That ends the gathering. If one of them fails, the stream is of no more use.
  void begin_gathering();
  bool gather(const KernelLaunch& launch);  // false if it is to start at once
  void submit_gathered() const;

  // Either side of a copy may be on the host or on a device.
  void copy(void* to, const void* from, size_t size);
  void copy(const ImageView& to, const ImageView& from);
  void fill(void* to, uint8_t value, size_t size);
  void fill(const Plane& to, uint8_t value, size_t row_bytes, int rows);

  // Keeps something alive until the host has waited for the work that is queued by then.
  void hold(std::shared_ptr<const void> used);

  // Any thread may take a fence.
  Fence fence() const;
  // Later work starts after `fence`. The host does not wait.
  void follow(const Fence& fence);

  // The host waits for all the work, and the stream lets go of what it holds. `end` is its last fence.
  void wait(const Fence& end, Waiting waiting);
  void synchronize();      // the same, spinning in the driver
  void finish() noexcept;  // the same, for destructors

 private:
  cudaStream_t handle_ = nullptr;
  DeviceLimits limits_;
  std::shared_ptr<MemoryPool> pool_;
  std::shared_ptr<Timeline> timeline_;
  std::vector<std::shared_ptr<const void>> held_;
  std::vector<const void*> unlimited_kernels_;
};

}  // namespace cudaimage
